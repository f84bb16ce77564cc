package tool_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

// job is a shell command that runs in the background, in a process group of its own.
type job struct {
	name    string
	process *exec.Cmd
	input   io.WriteCloser
	ended   chan struct{}
	outcome error
}

type (
	jobsKey struct{}
	jobs    map[string]*job
)

func findJob(ts *testscript.TestScript, name string) *job {
	j := ts.Value(jobsKey{}).(jobs)[name]
	if j == nil {
		ts.Fatalf("no job is called %s", name)
	}
	return j
}

func start(ts *testscript.TestScript, args []string) {
	onTerminal := args[0] == "-terminal"
	if onTerminal {
		args = args[1:]
	}
	// testscript shows its environment only to the programs that it runs.
	// The file is replaced whole, because the job before may be reading it.
	ts.Check(ts.Exec("sh", "-c", `env >"$TMPDIR/environment"`))
	environment := strings.Split(strings.TrimSpace(ts.ReadFile(ts.Getenv("TMPDIR")+"/environment")), "\n")
	j := &job{name: args[0], process: exec.Command("bash", "-o", "pipefail", "-c", strings.Join(args[1:], " ")), ended: make(chan struct{})}
	j.process.Dir, j.process.Env = ts.MkAbs("."), environment
	output, err := os.Create(ts.MkAbs(j.name + ".out"))
	ts.Check(err)
	copied := make(chan struct{})
	if onTerminal {
		terminal, err := pty.StartWithSize(j.process, &pty.Winsize{Rows: 50, Cols: 120})
		ts.Check(err)
		j.input = terminal
		go func() {
			io.Copy(output, terminal)
			close(copied)
		}()
	} else {
		messages, err := os.Create(ts.MkAbs(j.name + ".err"))
		ts.Check(err)
		defer messages.Close()
		j.process.Stdout, j.process.Stderr = output, messages
		j.process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		j.input, err = j.process.StdinPipe()
		ts.Check(err)
		ts.Check(j.process.Start())
		close(copied)
	}
	go func() {
		j.outcome = j.process.Wait()
		<-copied
		output.Close()
		close(j.ended)
	}()
	ts.Value(jobsKey{}).(jobs)[j.name] = j
	ts.Defer(func() {
		if !j.over() {
			syscall.Kill(-j.process.Process.Pid, syscall.SIGKILL)
		}
		j.input.Close()
		messages, _ := os.ReadFile(strings.TrimSuffix(output.Name(), ".out") + ".err")
		ts.Logf("[%s.err]\n%s", j.name, messages)
	})
}

func (j *job) over() bool {
	select {
	case <-j.ended:
		return true
	default:
		return false
	}
}

func feed(ts *testscript.TestScript, args []string) {
	j := findJob(ts, args[0])
	for _, file := range args[1:] {
		if file == "-close" {
			ts.Check(j.input.Close())
			continue
		}
		_, err := io.WriteString(j.input, ts.ReadFile(file))
		ts.Check(err)
	}
}

func signal(ts *testscript.TestScript, args []string) {
	var id int
	if strings.HasSuffix(args[0], ".pid") {
		var err error
		id, err = strconv.Atoi(strings.Fields(ts.ReadFile(args[0]))[0])
		ts.Check(err)
	} else {
		id = -findJob(ts, args[0]).process.Process.Pid
	}
	number := unix.SignalNum("SIG" + args[1])
	if number == 0 {
		ts.Fatalf("no signal is called %s", args[1])
	}
	ts.Check(syscall.Kill(id, number))
}

func finish(ts *testscript.TestScript, args []string) {
	j := findJob(ts, args[0])
	if !eventually(j.over) {
		ts.Fatalf("%s did not end", j.name)
	}
	expectStatus(ts, j.outcome, append(args, "0")[1])
}

// screen prints what a terminal would show after the bytes in a file. It knows
// only the two controls that the tools may use, so any other stays to be seen.
func screen(ts *testscript.TestScript, args []string) {
	for raw := range strings.Lines(ts.ReadFile(args[0])) {
		var line []rune
		column := 0
		for _, r := range strings.ReplaceAll(strings.TrimSuffix(raw, "\n"), "\x1b[K", "\x00") {
			switch {
			case r == '\r':
				column = 0
			case r == 0:
				line = line[:column]
			case column < len(line):
				line[column], column = r, column+1
			default:
				line, column = append(line, r), column+1
			}
		}
		if len(line) > 0 {
			fmt.Fprintln(ts.Stdout(), string(line))
		}
	}
}

// alive takes a zombie for dead, because a container may have nobody to reap orphans.
func alive(id string) bool {
	if stat, err := os.ReadFile("/proc/" + id + "/stat"); err == nil {
		return !strings.Contains(string(stat), ") Z ")
	}
	number, _ := strconv.Atoi(id)
	return syscall.Kill(number, 0) == nil
}
