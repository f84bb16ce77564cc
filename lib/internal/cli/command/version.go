package command

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/cep/cep/lib/internal/stream/frame"
)

// The Makefile has the linker set these. Otherwise Go's record of the build is used.
var version, revision string

// versionText returns the release, the commit and the stream format of this build.
func versionText() string {
	return fmt.Sprintf("%s (commit %s, stream format %d)", release(), cmp.Or(revision, recordedCommit()), frame.Version)
}

func buildInfo() *debug.BuildInfo {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(info, &debug.BuildInfo{})
}

func release() string { return cmp.Or(version, strings.Trim(buildInfo().Main.Version, "()"), "devel") }

func recordedCommit() string {
	info := buildInfo()
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			return fmt.Sprintf("%.12s", setting.Value)
		}
	}
	// `go install …@COMMIT` records the commit only in the version.
	if parts := strings.Split(info.Main.Version, "-"); len(parts) >= 3 {
		return parts[len(parts)-1]
	}
	return "unknown"
}
