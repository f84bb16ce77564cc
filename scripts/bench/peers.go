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
)

const flinkVersion = "2.2.0"

//go:embed flink/Peer.java
var flinkSource []byte

// peers prints Flink's CPU beside ours. Flink takes minutes, so it runs once a rule.
func (b *bench) peers() {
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

	fmt.Printf("| rule | matches | floor | `cep-split -n 2` | Flink %s, less its start-up | Flink over ours |\n|---|---|---|---|---|---|\n", flinkVersion)
	for _, name := range []string{"chain", "spread", "dip"} {
		u := medians(b.rounds, floor(name), split("ticks.csv", "-q", b.rule(name)))
		requireSame("split.csv", "floor.csv")
		startUp := flink(name, "header.csv")
		theirs := flink(name, "ticks.csv")
		matches := requireSame("split.csv", "flink.csv")
		if theirs.cpu -= startUp.cpu; theirs.cpu <= 0 {
			check(fmt.Errorf("%s: Flink's work is lost in the noise of its start-up; raise -ticks", name))
		}
		fmt.Printf("| %s | %d | %.2f s | %.2f s, %.1f× | %.1f s, %.0f× | %.1f× |\n", name, matches, u[0].cpu.Seconds(),
			u[1].cpu.Seconds(), u[1].over(u[0]), theirs.cpu.Seconds(), theirs.over(u[0]), theirs.over(u[1]))
	}
}

// flinkJars returns the folder of Flink's jars: under FLINK_HOME, or else in the user's cache, which it fills once.
func flinkJars() string {
	home := os.Getenv("FLINK_HOME")
	if home == "" {
		home = filepath.Join(must(os.UserCacheDir()), "cep", "flink-"+flinkVersion)
		if findJars(home) == "" {
			installFlink(home)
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

func installFlink(home string) {
	if _, err := exec.LookPath("micromamba"); err != nil {
		check(fmt.Errorf("cannot find Flink; set FLINK_HOME to the folder of Flink %s, or put micromamba on PATH to have it installed", flinkVersion))
	}
	log.Printf("bench: installing Flink %s in %s", flinkVersion, home)
	job{stages: []stage{{"micromamba", "create", "-y", "-p", home, "-c", "conda-forge", "apache-flink-libraries=" + flinkVersion, "--no-deps"}}}.run()
}
