package splitter

// Sweep lets a short test trim retention, which its few bytes never would.
func (s *Splitter) Sweep(pressed bool) {
	limit := s.limit
	if pressed {
		s.limit = 0
	}
	s.sweep()
	s.limit = limit
}
