package replay

// HasNotes reports whether [Recorder.Finish] has anything to write.
func (r *Recorder) HasNotes() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.pending) > 0
}
