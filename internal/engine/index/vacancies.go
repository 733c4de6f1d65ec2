package index

import "github.com/swell-io/swell/internal/model/object"

// Most decisions look for things that the whole kind or namespace has none of: needs, failures,
// selectors on a label. Vacancies remembers, for such prefixes, whether they are empty.
// True is always right. False may be out of date, which only costs a look.
type vacancies map[string]bool

const maxVacancies = 8192

// vacant reports that there is nothing under prefix. Whatever writes there must call occupy.
func (x *Index) vacant(prefix path) bool {
	vacant, known := x.vacancies[string(prefix)]
	if !known {
		if len(x.vacancies) >= maxVacancies {
			clear(x.vacancies)
		}
		vacant = x.count(prefix, 1) == 0
		x.vacancies[string(prefix)] = vacant
	}
	return vacant
}

// occupy returns entry, which is about to be written.
func (x *Index) occupy(entry path) path {
	for i, b := range entry {
		if b == 0 && x.vacancies[string(entry[:i+1])] {
			x.vacancies[string(entry[:i+1])] = false
		}
	}
	return entry
}

// erase drops key from a table that is mostly empty.
func (x *Index) erase(t table, key object.Key) {
	if !x.vacant(t.kind(key.Kind)) {
		x.drop(t.key(key))
	}
}
