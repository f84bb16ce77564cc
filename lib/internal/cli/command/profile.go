package command

import (
	"os"
	"runtime/pprof"
)

// startProfile writes a CPU profile into the folder that CEP_PROFILE names, if any, until stop is called.
func startProfile() (stop func()) {
	folder := os.Getenv("CEP_PROFILE")
	if folder == "" {
		return func() {}
	}
	file, err := os.CreateTemp(folder, toolName+"-*.prof")
	if err == nil {
		err = pprof.StartCPUProfile(file)
	}
	if err != nil {
		Warn("CEP_PROFILE: %v", err)
	}
	return pprof.StopCPUProfile
}
