package main

import (
	"runtime"

	"dossier/catalog"
)

// version is set by the Makefile.
var version = "development"

type versionCommand struct{ output }

func (v *versionCommand) Run() error {
	formats := map[string]int{}
	for _, format := range catalog.Formats {
		formats[format.Name] = format.Latest()
	}
	state := catalog.StateFormat.Latest()
	return v.show(map[string]any{"version": version, "format": state, "formats": formats, "go": runtime.Version()}, func() {
		say("dossier %s (stored format %d, %s, %s/%s)", version, state, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	})
}
