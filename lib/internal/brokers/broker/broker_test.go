package broker

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func outcome(v any, err error) string {
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(v)
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"kafka://a:1,b/t":         "kafka://a:1,b/t",
		"nats://[::1]:1/s.>":      "nats://[::1]:1/s.>",
		"kafka://a":               "topic is missing",
		"kafka://a,/t":            "a server or the topic",
		"nats://u:secret@a/s":     "takes no credentials",
		"nats://u:secret/1@a/s":   "takes no credentials",
		"kafka://a/t?pass=secret": "takes no credentials",
	} {
		if got := outcome(Parse(text)); !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestParsePartitions(t *testing.T) {
	for text, want := range map[string]string{
		"3":            "[3]",
		"4-6, 0,5":     "[0 4 5 6]",
		"2-1":          "not a partition",
		"-1":           "not a partition",
		"1,":           "not a partition",
		"0-2000000000": "at most 1024",
	} {
		if got := outcome(ParsePartitions(text)); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestCredentials(t *testing.T) {
	t.Setenv(KafkaUser, "user")
	t.Setenv(KafkaPassword, "old")
	path := filepath.Join(t.TempDir(), "file")
	load := func(content string) (Credentials, error) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return LoadCredentials(path)
	}
	if c, err := load("# note\r\n\r\nexport KAFKA_PASSWORD = 'a=b #'\r\n"); err != nil || c[KafkaUser] != "user" || c[KafkaPassword] != "a=b #" {
		t.Errorf("got %q, %v", c, err)
	}
	for _, content := range []string{"\nsecret", "\nsecret=="} {
		if got := outcome(load(content)); !strings.Contains(got, "file:2: not NAME=VALUE") || strings.Contains(got, "secret") {
			t.Errorf("got %q", got)
		}
	}
}
