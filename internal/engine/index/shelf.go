package index

import "github.com/swell-io/swell/internal/model/object"

// A shelf holds the objects of a forgetful Scratch as they were given, since to encode, copy and decode
// them is a sixth of a replay's work. The KV then has only their keys, for the walks.
type shelf map[object.Key]*shelved

type shelved struct {
	record *Record
	body   []byte
}

func shelfFor(kv KV) shelf {
	if s, ok := kv.(*Scratch); ok && s.Forgetful {
		return shelf{}
	}
	return nil
}

// get returns the zero value for an object that does not exist.
func (s shelf) get(key object.Key) shelved {
	if o := s[key]; o != nil {
		return *o
	}
	return shelved{}
}

// shelve puts a record on the shelf, and returns its place.
func (x *Index) shelve(r *Record) *shelved {
	key := r.GetMeta().Key()
	o := x.shelf[key]
	if o == nil {
		o = &shelved{}
		x.shelf[key] = o
		x.kv.Set(tableRecord.key(key), nil)
	}
	o.record = r
	return o
}
