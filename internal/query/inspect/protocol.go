// Package inspect answers questions about one partition from its index: lists, explanations and counts.
//
// A matcher answers from a snapshot, through a Reader. Every answer is bounded, and long ones come in pages.
// An index that replay has built in memory answers through the same code, so the past reads like the present.
// A Client sends the questions to the partitions, and merges their answers.
package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// Format is the version of queries and replies.
const Format = 1

// MaxQueryBytes is the size of the largest query that is answered.
const MaxQueryBytes = 64 << 10

// MaxSelectorBytes leaves room in a query for escapes, names and a bookmark.
const MaxSelectorBytes = MaxQueryBytes / 4

func checkSize(query []byte) error {
	if len(query) > MaxQueryBytes {
		return fmt.Errorf("the query has %d bytes and the limit is %d", len(query), MaxQueryBytes)
	}
	return nil
}

// A query has exactly one question.
type query struct {
	Format int `json:"format"`

	Status    *statusQuery    `json:"status,omitzero"`
	List      *listQuery      `json:"list,omitzero"`
	Explain   *Name           `json:"explain,omitzero"`
	Missing   *Need           `json:"missing,omitzero"`
	Misses    *missesQuery    `json:"misses,omitzero"`
	Positions *positionsQuery `json:"positions,omitzero"`
	Find      *findQuery      `json:"find,omitzero"`
	Rows      []Name          `json:"rows,omitempty"`

	// Rendering goes with Explain.
	Rendering *Rendering `json:"rendering,omitzero"`
}

// A reply has an error, or the answer to the query's question.
type reply struct {
	Format int    `json:"format"`
	Error  string `json:"error,omitzero"`

	Status      *Status      `json:"status,omitzero"`
	List        *page        `json:"list,omitzero"`
	Explanation *Explanation `json:"explanation,omitzero"`
	Missing     bool         `json:"missing,omitzero"`
	Misses      *Misses      `json:"misses,omitzero"`
	Positions   []uint64     `json:"positions,omitzero"`
	Found       *found       `json:"found,omitzero"`
	Rows        []Row        `json:"rows,omitempty"`
}

// What one answer may cost.
const (
	maxVisits = 4096 // Index entries.
	maxItems  = 256  // Verdicts, or names in a list.
	maxBytes  = 1 << 20
)

// lenient lets users' text through, whatever its bytes.
var lenient = jsontext.AllowInvalidUTF8(true)

// Answer replies to one query from a core that nothing else is using, without a limit on time.
// It never writes to the index. A bad query gets a reply that says what is wrong.
func Answer(c *core.Core, live Live, query []byte) []byte {
	r, err := answerQuery(c, live, query, time.Time{})
	return encodeReply(r, cmp.Or(err, c.Index.Err()))
}

// Refusal returns the reply that tells a client why its query was not answered.
func Refusal(reason error) []byte {
	encoded, _ := json.Marshal(reply{Format: Format, Error: reason.Error()}, lenient) // Text always encodes.
	return encoded
}

func encodeReply(r reply, err error) []byte {
	if err != nil {
		return Refusal(err)
	}
	r.Format = Format
	encoded, err := json.Marshal(r, lenient)
	if err != nil {
		return Refusal(err)
	}
	return encoded
}

// answerQuery ends a page of a list at pageEnd, unless that is zero.
func answerQuery(c *core.Core, live Live, encoded []byte, pageEnd time.Time) (r reply, err error) {
	if err := checkSize(encoded); err != nil {
		return r, err
	}
	var q query
	err = json.Unmarshal(encoded, &q, lenient)
	switch {
	case q.Format > Format:
		return r, fmt.Errorf("the query has format %d and this matcher reads up to %d: "+
			"upgrade it, or use the swell of its release", q.Format, Format)
	case err != nil:
		return r, fmt.Errorf("the query cannot be read: %w", err)
	case q.Status != nil:
		r.Status = status(c, live, q.Status)
	case q.List != nil:
		r.List, err = list(c, live, q.List, pageEnd)
	case q.Explain != nil:
		r.Explanation, err = explain(c, live, q.Explain.Key(), q.Rendering)
	case q.Missing != nil:
		r.Missing, err = missing(c, q.Missing)
	case q.Misses != nil:
		r.Misses = misses(c, q.Misses)
	case q.Positions != nil:
		r.Positions = positions(c, q.Positions)
	case q.Find != nil:
		r.Found, err = find(c, live, q.Find)
	case q.Rows != nil:
		r.Rows = rows(c, first(q.Rows))
	default:
		err = errors.New("the query asks nothing that this matcher knows")
	}
	return r, err
}

// A Name is an object's key as programs read it.
type Name struct {
	Group     string `json:"group,omitzero"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitzero"`
	Name      string `json:"name,omitzero"`
}

// NameOf names key. The zero key gives the zero Name.
func NameOf(key object.Key) Name { return Name{key.Kind.Group, key.Kind.Kind, key.Namespace, key.Name} }

// Key undoes NameOf.
func (n Name) Key() object.Key {
	return object.Key{Kind: object.Kind{Group: n.Group, Kind: n.Kind}, Namespace: n.Namespace, Name: n.Name}
}

// IsZero reports whether n names nothing.
func (n Name) IsZero() bool { return n == Name{} }

// String gives the name as "Deployment shop/web".
func (n Name) String() string { return api.Title(n.Key()) }
