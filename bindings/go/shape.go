package flatcu

import (
	"math"
	"slices"
)

// A Dim is an extent in up to three dimensions. Its zero value is 1 by 1 by 1.
type Dim struct {
	x, y, z uint32 // each less 1
}

// It stands for a size that is negative or too large. No device takes it, so a launch needs no check of its own.
const badSize = math.MaxUint32

func sizeOf(n int) uint32 { return uint32(min(uint64(n), badSize)) }

// X returns an extent in one dimension.
func X(x int) Dim { return Dim{x: sizeOf(x) - 1} }

// XY returns an extent in two dimensions.
func XY(x, y int) Dim { return XYZ(x, y, 1) }

// XYZ returns an extent in three dimensions.
func XYZ(x, y, z int) Dim {
	return Dim{sizeOf(x) - 1, sizeOf(y) - 1, sizeOf(z) - 1}
}

// A Shape is the size of a launch. Its zero value is one thread, and with an empty grid a launch does nothing.
type Shape struct {
	Grid   Dim // in blocks
	Block  Dim // in threads
	Shared int // bytes of dynamic shared memory; the kernel's limit is raised to fit
}

// Cover returns the smallest shape with a thread for each of n elements, in blocks of the given size.
func Cover(n, block int) Shape {
	// Small enough to inline, which saves the division. Sizes that are not positive are for the launch to skip or refuse.
	if n > 0 && block > 0 {
		n = (n-1)/block + 1
	}
	return Shape{Grid: X(n), Block: X(block)}
}

// sizes returns the grid, the block and the shared bytes, as the ABI takes them.
func (s *Shape) sizes() [7]uint32 {
	grid, block := s.Grid, s.Block
	return [7]uint32{grid.x + 1, grid.y + 1, grid.z + 1, block.x + 1, block.y + 1, block.z + 1, sizeOf(s.Shared)}
}

func (s *Shape) check() error {
	sizes := s.sizes()
	if i := slices.Index(sizes[:], badSize); i >= 0 {
		names := [...]string{"grid's x", "grid's y", "grid's z", "block's x", "block's y", "block's z", "shared size"}
		return refuse(ErrInvalidValue, "the launch's %s is negative, or does not fit in 32 bits", names[i])
	}
	return nil
}
