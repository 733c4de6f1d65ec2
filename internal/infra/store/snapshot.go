package store

// A Snapshot is what a store had committed at one moment. It implements index.Reader.
//
// It is for one goroutine, which need not be the store's. While it is open, Pebble cannot free the
// data that it shows. Close it before the store.
type Snapshot struct {
	reader
	store   *Store
	commits uint64
}

// Snapshot returns what has been committed so far. It copies nothing.
func (s *Store) Snapshot() *Snapshot {
	return &Snapshot{reader: reader{source: s.db.NewSnapshot()}, store: s, commits: s.commits}
}

// Current reports whether nothing has been committed since the snapshot was taken.
func (s *Store) Current(snapshot *Snapshot) bool { return snapshot.commits == s.commits }

// Err returns the first error of a read.
func (s *Snapshot) Err() error { return s.err }

// ReportDamage makes the store's Err return err, so that its owner rebuilds the index.
func (s *Snapshot) ReportDamage(err error) { s.store.damage.CompareAndSwap(nil, &err) }

// Close releases the snapshot.
func (s *Snapshot) Close() error {
	s.closeIterators()
	return s.source.Close()
}
