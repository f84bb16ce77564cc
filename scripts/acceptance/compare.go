package main

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// compareMatches compares JSON lines without their leading fields, and numbers by value.
func (c *testCase) compareMatches(output io.Reader) error {
	var got, want []string
	for decoder := json.NewDecoder(output); decoder.More(); {
		var match map[string]any
		if err := decoder.Decode(&match); err != nil {
			return err
		}
		for _, name := range []string{"_rule", "_time", "_id"} {
			if _, has := match[name]; !has {
				return fmt.Errorf("a match lacks %s", name)
			}
			delete(match, name)
		}
		got = append(got, canonical(match))
	}
	for _, match := range c.Expected {
		want = append(want, canonical(match))
	}
	// SQL promises no order, and other engines gave those answers.
	if c.Level == "sql" || c.File == "" && c.Complete == nil {
		slices.Sort(got)
		slices.Sort(want)
	}
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("match %d is %s, want %s", i+1, got[i], want[i])
		}
	}
	return c.compareCount(len(got))
}

func canonical(match map[string]any) string {
	text, _ := json.Marshal(match) // it came from JSON
	return string(text)
}

func (c *testCase) compareCount(got int) error {
	if want := cmp.Or(c.Matches, len(c.Expected)); got != want {
		return fmt.Errorf("%d matches, want %d", got, want)
	}
	return nil
}

// compareSums reads CSV, for these cases have millions of matches.
func (c *testCase) compareSums(output io.Reader) error {
	rows := csv.NewReader(output)
	header, err := rows.Read()
	if err != nil {
		return err
	}
	rows.ReuseRecord = true
	sums, count := make([]float64, len(header)), 0
	for ; ; count++ {
		row, err := rows.Read()
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		for i := 3; i < len(row); i++ {
			n, _ := strconv.ParseFloat(row[i], 64)
			sums[i] += n
		}
	}
	for name, want := range c.Sums {
		if i := slices.Index(header, name); i < 0 || sums[i] != want {
			return fmt.Errorf("the columns %v have the sums %.0f, want %.0f for %s", header, sums, want, name)
		}
	}
	return c.compareCount(count)
}
