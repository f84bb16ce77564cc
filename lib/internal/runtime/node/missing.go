package node

import (
	"slices"
	"sync"
	"time"

	"github.com/cep/cep/lib/internal/engine/window"
)

// liveWarnings is when a live run first says which fields have not come, for its end may be far off.
var liveWarnings = 10 * time.Second

// missing warns, once each, of the fields that rules read and no event has had.
type missing struct {
	finder *window.Finder
	warn   func(format string, a ...any)
	warned []string
}

// report says what is new, and whether there has been an event, before which no field can be missed.
func (m *missing) report() (begun bool) {
	warnings, begun := m.finder.Missing()
	for _, warning := range warnings {
		if !slices.Contains(m.warned, warning) {
			m.warned = append(m.warned, warning)
			m.warn("%s", warning)
		}
	}
	return begun
}

// reportEarly reports while a run goes on, unless done is closed first. The mutex guards the finder.
func (m *missing) reportEarly(mutex sync.Locker, done <-chan struct{}) {
	for begun := false; !begun; {
		select {
		case <-done:
			return
		case <-time.After(liveWarnings):
		}
		mutex.Lock()
		begun = m.report()
		mutex.Unlock()
	}
}
