package simtest

// DecodedWorlds returns how many worlds the Stored functions keep in memory.
func DecodedWorlds(s *Sim) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, known := range s.store.documents {
		if _, isWorld := known.value.(*storedWorld); isWorld {
			count++
		}
	}
	return count
}
