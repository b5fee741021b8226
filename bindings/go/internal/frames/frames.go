// Package frames holds the C of a launch, which both package raw and package library compile. It has nothing to call.
package frames

import "embed"

// Go's build cache sees only the files that a package or its imports name. The linker drops these again.
//
//go:embed *.h
var _ embed.FS
