package testhub

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
)

// A Snapshot is all that an API server has stored, as etcd's JSON gateway lists it.
type Snapshot struct {
	Header struct {
		Revision int64 `json:"revision,string"`
	} `json:"header"`
	Entries []Entry `json:"kvs"`
}

// An Entry is one stored object. Its revision is the object's resourceVersion.
type Entry struct {
	Key      []byte `json:"key"`
	Value    []byte `json:"value"`
	Revision int64  `json:"mod_revision,string"`
}

// WithSnapshot starts the server on the objects of an earlier one, with their UIDs and resourceVersions.
// Credentials are not restored: the new server has its own keys.
func WithSnapshot(snapshot *Snapshot) Option { return func(s *settings) { s.snapshot = snapshot } }

// Snapshot returns what the server has stored.
func (h *Hub) Snapshot(ctx context.Context) (*Snapshot, error) {
	// etcd's ranges leave out their end, and '0' follows '/'.
	reply, err := h.callEtcd(ctx, "kv/range", etcdRequest{Key: []byte("/registry/"), RangeEnd: []byte("/registry0")})
	if err != nil {
		return nil, err
	}
	snapshot := &Snapshot{}
	return snapshot, json.Unmarshal(reply, snapshot)
}

// restore fills an empty etcd. Each write raises etcd's revision by one, and nothing else can set it. So every entry
// is written in its turn, and a key that Kubernetes does not read is written for each revision in between.
func (h *Hub) restore(ctx context.Context, snapshot *Snapshot) error {
	entries := slices.SortedFunc(slices.Values(snapshot.Entries), func(a, b Entry) int {
		return cmp.Compare(a.Revision, b.Revision)
	})
	const empty = 1 // The revision of a new etcd.
	for revision := int64(empty + 1); revision <= snapshot.Header.Revision; revision++ {
		put := padding
		if len(entries) > 0 && entries[0].Revision == revision {
			put, entries = etcdRequest{Key: entries[0].Key, Value: entries[0].Value}, entries[1:]
		}
		if _, err := h.callEtcd(ctx, "kv/put", put); err != nil {
			return err
		}
	}
	if len(entries) > 0 {
		return fmt.Errorf("the snapshot's %s cannot be given the revision %d", entries[0].Key, entries[0].Revision)
	}
	return nil
}

// padding is a write that only raises etcd's revision.
var padding = etcdRequest{Key: []byte("/padding")}

type etcdRequest struct {
	Key      []byte `json:"key,omitempty"`
	Revision int64  `json:"revision,omitempty"`
	RangeEnd []byte `json:"range_end,omitempty"`
	Value    []byte `json:"value,omitempty"`
}

func (h *Hub) callEtcd(ctx context.Context, method string, r etcdRequest) ([]byte, error) {
	body, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	url := h.etcd.URL.JoinPath("v3", method).String()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("etcd answers %s of %q with %s: %s", method, r.Key, response.Status, reply)
	}
	return reply, err
}
