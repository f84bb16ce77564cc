package main

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/cep/cep/scripts/page"
)

const flinkVersion = "2.2.0"
const polarsVersion = "1.44"

//go:embed flink/Peer.java
var flinkSource []byte

//go:embed polars/peer.py
var polarsSource []byte

// polars sets Polars's CPU beside ours, both over the floor's.
func (b *bench) polars() {
	python := os.Getenv("POLARS_PYTHON")
	if python == "" {
		python = filepath.Join(cached("polars-"+polarsVersion), "bin", "python")
		if _, err := os.Stat(python); err != nil {
			install(cached("polars-"+polarsVersion), "set POLARS_PYTHON to a python that has Polars", "polars="+polarsVersion)
		}
	}
	check(os.WriteFile("peer.py", polarsSource, 0o644))
	b.table = page.Table{{"job", "`cep-split -n 2`", "with `cep-gen -q`", "Polars " + polarsVersion, "less its start-up", "our largest process", "Polars's"}}
	for _, w := range workloads {
		rule := b.prepare(w)
		theirs := job{out: "polars.csv", stages: []stage{{python, "peer.py", w.name, w.file}}}
		u := medians(b.rounds, w.floor(), w.plainJob(rule), w.toldJob(rule), theirs, job{stages: []stage{{python, "peer.py"}}})
		for _, ours := range []string{"split.csv", "told.csv"} {
			requireSame(ours, "polars.csv")
		}
		times := func(ratio float64) string { return fmt.Sprintf("%.1f×", ratio) }
		b.table.Add(w.name, times(u[1].over(u[0])), times(u[2].over(u[0])), times(u[3].over(u[0])), times(u[3].over(u[0])-u[4].over(u[0])),
			fmt.Sprintf("%.0f MiB", max(u[1].memory, u[2].memory)), fmt.Sprintf("%.0f MiB", u[3].memory))
	}
}

// flink sets Flink's CPU beside ours. Flink takes minutes, so it runs once a rule.
func (b *bench) flink() {
	if _, err := exec.LookPath("javac"); err != nil {
		check(errors.New("javac is not on PATH; install a JDK, 17 or later"))
	}
	classes := filepath.Join(flinkJars(), "*") + string(filepath.ListSeparator) + "."
	check(os.WriteFile("Peer.java", flinkSource, 0o644))
	// Flink's manifests name jars that it does not ship, hence -path.
	job{stages: []stage{{"javac", "-Xlint:all,-path", "-Werror", "-proc:none", "-cp", classes, "Peer.java"}}}.run()
	flink := func(rule, file string) usage {
		// The serial collector spends no CPU on keeping pauses short.
		java := stage{"java", "-XX:+UseSerialGC", "-Xms2g", "-Djava.io.tmpdir=" + must(os.Getwd()), "-cp", classes, "Peer", rule, must(filepath.Abs(file))}
		return job{out: "flink.csv", stages: []stage{java}}.run()
	}
	b.makeTicks("header.csv", 0)

	b.table = page.Table{{"job", "`cep-split -n 2`", "Flink " + flinkVersion + ", less its start-up", "Flink over ours"}}
	for _, name := range []string{"chain", "spread", "dip"} {
		u := medians(b.rounds, split(ticksFile, "-q", b.rule(name)))
		startUp := flink(name, "header.csv")
		theirs := flink(name, ticksFile)
		requireSame("split.csv", "flink.csv")
		if theirs.cpu -= startUp.cpu; theirs.cpu <= 0 {
			check(fmt.Errorf("%s: Flink's work is lost in the noise of its start-up; raise -ticks", name))
		}
		b.table.Add(name, fmt.Sprintf("%.1f s", u[0].cpu.Seconds()), fmt.Sprintf("%.0f s", theirs.cpu.Seconds()), fmt.Sprintf("%.0f×", theirs.over(u[0])))
	}
}

// flinkJars returns the folder of Flink's jars: under FLINK_HOME, or else in the user's cache, which it fills once.
func flinkJars() string {
	home := os.Getenv("FLINK_HOME")
	if home == "" {
		home = cached("flink-" + flinkVersion)
		if findJars(home) == "" {
			install(home, "set FLINK_HOME to the folder of Flink "+flinkVersion, "apache-flink-libraries="+flinkVersion, "--no-deps")
		}
	}
	jars := findJars(home)
	if jars == "" {
		check(fmt.Errorf("%s has no jars of Flink %s; set FLINK_HOME to the absolute path of that release", home, flinkVersion))
	}
	return jars
}

// findJars searches, for a release and a conda package keep their jars at different depths.
func findJars(home string) (folder string) {
	fs.WalkDir(os.DirFS(home), ".", func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Base(path) != "flink-dist-"+flinkVersion+".jar" {
			return nil
		}
		folder = filepath.Join(home, filepath.Dir(path))
		return fs.SkipAll
	})
	return folder
}

// cached returns the folder in which a peer is kept from one run to the next.
func cached(name string) string { return filepath.Join(must(os.UserCacheDir()), "cep", name) }

// install gets a package from conda-forge. otherwise is what to do without micromamba.
func install(home, otherwise string, spec ...string) {
	if _, err := exec.LookPath("micromamba"); err != nil {
		check(fmt.Errorf("cannot find %s; %s, or put micromamba on PATH to have it installed", spec[0], otherwise))
	}
	log.Printf("bench: installing %s in %s", spec[0], home)
	job{stages: []stage{append(stage{"micromamba", "create", "-y", "-p", home, "-c", "conda-forge"}, spec...)}}.run()
}
