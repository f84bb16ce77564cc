package splitter

// Sweep lets a short test trim retention, which its few bytes never would.
func (s *Splitter) Sweep(pressed bool) { s.sweep(pressed) }
