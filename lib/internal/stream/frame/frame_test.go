package frame

import (
	"bytes"
	"encoding/binary"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/cep/cep/lib/internal/pack"
)

type note struct {
	Text string `json:"text"`
	List []note `json:"list"`
}

func stream(frames ...[]byte) []byte {
	return slices.Concat(Append(nil, Head, NewPreamble(Trace)), slices.Concat(frames...), Append(nil, End, note{}))
}

func raw(name, body string) []byte { return Frame{name, body}.AppendTo(nil) }

// read returns the text of each frame.
func read(data []byte) (texts []string, err error) {
	r, err := NewReader(bytes.NewReader(data))
	for err == nil {
		var f Frame
		var n note
		if f, err = r.Next(); err == nil && !f.Last() {
			err = f.Decode(&n)
			texts = append(texts, n.Text)
		}
	}
	return texts, err
}

func TestCompressionChangesNothing(t *testing.T) {
	long := strings.Repeat("again ", 1000)
	frames := Append(Append(nil, "note", note{Text: long}), "note", note{Text: "short"})
	streams := map[string][]byte{"s2 frames": stream(S2.Wrap(frames)), "zstd frames": stream(Zstd.Wrap(frames))}
	for name, open := range map[string]func(io.Writer) io.WriteCloser{
		"gzip file": func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"s2 file":   func(w io.Writer) io.WriteCloser { return s2.NewWriter(w) },
		"zstd file": func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z },
	} {
		var file bytes.Buffer
		w := open(&file)
		w.Write(stream(frames))
		w.Close()
		streams[name] = file.Bytes()
	}
	for name, data := range streams {
		if texts, err := read(data); err != io.EOF || !slices.Equal(texts, []string{long, "short"}) || len(data) > len(long)/4 {
			t.Errorf("%s: %d bytes give %d texts, and then %v", name, len(data), len(texts), err)
		}
	}
}

func TestOptionalFramesAndKeysArePassedOver(t *testing.T) {
	data := stream(Append(nil, "?hint", 1), Append(nil, "note", map[string]any{"?colour": []int{1}, "text": "kept"}))
	if texts, err := read(data); err != io.EOF || !slices.Equal(texts, []string{"kept"}) {
		t.Errorf("got %q, and then %v", texts, err)
	}
}

func TestBadStreamsAreRefusedInLittleMemory(t *testing.T) {
	var bomb bytes.Buffer
	z, _ := zstd.NewWriter(&bomb)
	for range 2 * MaxSize >> 20 {
		z.Write(make([]byte, 1<<20))
	}
	z.Close()
	const small = 4 << 20
	for _, c := range []struct {
		want string
		data []byte
	}{
		{"is empty", nil},
		{"not a cep stream", []byte("time,price\n")},
		{"not a cep stream", raw("other", "\x80")},
		{"format version 3", Append(nil, Head, map[string]any{"version": 3, "novelty": 1})},
		{"over the limit of 64 MiB", stream(binary.BigEndian.AppendUint32(nil, MaxSize+1))},
		{"cut off", stream(binary.BigEndian.AppendUint32(nil, MaxSize))},
		{"longer than the frame", stream(raw("note", "\x81\xa4list\xdd\xff\xff\xff\xff"))},
		{"nested more than 64", stream(raw("note", strings.Repeat("\x81\xa4list\x91", 10_000)+"\xc0"))},
		{"unknown field", stream(Append(nil, "note", map[string]any{"colour": 1}))},
		{"bytes follow", stream(raw("note", "\x80\x80"))},
		{"would unpack", stream(raw("s2", string(pack.AppendBytes(nil, binary.AppendUvarint(nil, 1<<30)))))},
		{"bad zstd frame", stream(raw("zstd", string(pack.AppendBytes(nil, bomb.Bytes()))))},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := read(c.data)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; !strings.Contains(err.Error(), c.want) || used > small {
			t.Errorf("got %q with %d bytes, want %q", err, used, c.want)
		}
	}
}

func FuzzReader(f *testing.F) {
	frames := Append(nil, "note", note{Text: strings.Repeat("a", 300), List: []note{{}}})
	f.Add(stream(frames, S2.Wrap(frames), Zstd.Wrap(frames)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if texts, err := read(data); err == nil || len(texts) > len(data)<<10 {
			t.Errorf("%d bytes give %d frames, and then %v", len(data), len(texts), err)
		}
	})
}
