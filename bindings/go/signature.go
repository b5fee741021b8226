package flatcu

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"flatcu.invalid/flatcu.git/bindings/go/raw"
)

// A signature says how a struct of arguments becomes the bytes that a launch takes. It is worked out once, so that a
// launch needs no reflection.
type signature struct {
	packing raw.Packing // for the usual small struct

	sizes []uint64 // with raw.FCU_ARG_BUFFER for a buffer
	bytes uintptr

	values  []run
	buffers []run // fields whose handles are copied
}

type run struct {
	from, to, size uintptr
}

const wordSize = 8

type anyBuffer interface {
	element() reflect.Type
}

// isBuffer reports whether t is *Buffer[T] or *PinnedBuffer[T], which can both be read as *memory.
func isBuffer(t reflect.Type) bool {
	return t.Kind() == reflect.Pointer && t.Implements(typeOf[anyBuffer]()) && t.Elem().PkgPath() == typeOf[memory]().PkgPath()
}

func signatureOf(arguments reflect.Type) (s signature, err error) {
	if arguments.Kind() != reflect.Struct {
		return s, refuse(ErrInvalidValue, "a kernel's arguments are a struct with a field for each, and not %v", arguments)
	}
	for i := 0; i < arguments.NumField(); i++ {
		field := arguments.Field(i)
		place := run{field.Offset, s.bytes, field.Type.Size()}
		s.bytes += place.size
		if isBuffer(field.Type) {
			s.buffers, s.sizes = append(s.buffers, place), append(s.sizes, raw.FCU_ARG_BUFFER)
			continue
		}
		if err := checkPlain(field.Type); err != nil {
			return s, err
		}
		s.values, s.sizes = append(s.values, place), append(s.sizes, uint64(place.size))
	}
	return s, nil
}

func (s *signature) planWords(size uintptr) (raw.Packing, bool) {
	if size%wordSize != 0 || size > raw.MostWords*wordSize {
		return raw.Packing{}, false
	}
	plan := raw.Packing{Bytes: uint64(s.bytes), ArgCount: uint64(len(s.sizes)), ArgSizes: unsafe.SliceData(s.sizes),
		Words: uint32(size / wordSize), Buffers: uint32(len(s.buffers))}
	for i, r := range s.buffers {
		plan.BufferWords[i], plan.To[r.from/wordSize] = uint8(r.from/wordSize), uint8(r.to)
	}
	placed := plan.Buffers // the words whose first byte is in a field
	for _, r := range s.values {
		for from, to := r.from, r.to; from < r.from+r.size; from, to = from+1, to+1 {
			word, within := from/wordSize, from%wordSize
			if within == 0 {
				plan.To[word] = uint8(to)
				placed++
			} else if to != uintptr(plan.To[word])+within {
				return plan, false // there is padding inside the word
			}
		}
	}
	return plan, placed == plan.Words
}

// handleAt reads a field that is a buffer. The library refuses the handle of a closed one.
func handleAt(field unsafe.Pointer) uint64 {
	if buffer := *(**memory)(field); buffer != nil {
		return buffer.handle
	}
	return 0
}

// pack writes the s.bytes bytes of any arguments.
func (s *signature) pack(packed []byte, arguments unsafe.Pointer) {
	for _, r := range s.values {
		copy(packed[r.to:], unsafe.Slice((*byte)(unsafe.Add(arguments, r.from)), r.size))
	}
	for _, r := range s.buffers {
		binary.NativeEndian.PutUint64(packed[r.to:], handleAt(unsafe.Add(arguments, r.from)))
	}
}

// checkAgainst refuses fields that contradict what is known of the function's parameters.
func (s *signature) checkAgainst(function uint64, arguments reflect.Type) error {
	var count uint64
	var origin int32
	if err := raw.FuncGetParameterCount(&count, &origin, function); err != nil {
		return err
	}
	if origin == raw.FCU_SIGNATURE_COMPILED {
		return checkTypes(function, arguments)
	}
	// This checks the sizes. A declaration would too, but would then bind every other Kernel of the function.
	var launch uint64
	err := raw.LaunchCreate(&launch, function, 1, 1, 1, 1, 1, 1, 0, unsafe.SliceData(s.sizes), uint64(len(s.sizes)), nil, 0)
	if err != nil {
		return err
	}
	return raw.LaunchDestroy(launch)
}

func checkTypes(function uint64, arguments reflect.Type) error {
	count := arguments.NumField()
	flags, types, sizes := make([]uint32, count), make([]uint32, count), make([]uint64, count)
	for i := range flags {
		var compiled uint32
		var pointee uint64
		// Where there is no such parameter, the declaration says so.
		raw.FuncGetParameter(function, uint64(i), nil, &compiled, nil, &pointee, nil, nil, 0, nil)

		field := arguments.Field(i)
		t := field.Type
		sizes[i] = uint64(t.Size())
		if isBuffer(t) {
			flags[i], t = raw.FCU_PARAMETER_POINTER, reflect.New(t.Elem()).Interface().(anyBuffer).element()
			// The library sees a struct as bytes of no size.
			if size := uint64(t.Size()); numberTypes[t.Kind()] == 0 && size*pointee != 0 && size%pointee != 0 && pointee%size != 0 {
				return refuse(ErrInvalidValue, "the elements of field %s of %v have %d bytes, and the kernel's have %d",
					field.Name, arguments, size, pointee)
			}
		}
		if !standsFor(t, compiled) {
			types[i] = numberTypes[t.Kind()]
		}
	}
	err := raw.FuncDeclareTypes(function, unsafe.SliceData(flags), unsafe.SliceData(types), unsafe.SliceData(sizes), uint64(count))
	if failure := new(Error); errors.As(err, &failure) {
		failure.Message = fmt.Sprintf("flatcu: the fields of %v do not suit the kernel. %s", arguments, failure.Message)
	}
	return err
}
