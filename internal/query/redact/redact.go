// Package redact takes ConfigMaps' data, environment values and the text of statuses out of a log,
// with all that can repeat them, and leaves it fit for replay.
//
// A value is replaced by a keyed digest, so that a history still shows when it changed. The log's own
// digests would let a short value be guessed, so they are keyed too. The key is never stored.
package redact

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A Redactor edits the messages of one log in place. Show it the decisions with Learn and
// the works' digests with Pair, and then give it the events before the decisions.
type Redactor struct {
	key []byte
	// A question's ID derives from its subject's digest, and must follow it for the answer to count.
	questions map[object.Key][]*event.Question
	// ids has what those IDs and the works' digests become.
	ids map[string]string
}

// New returns a redactor with a key of its own.
func New() *Redactor {
	return &Redactor{[]byte(rand.Text()), map[object.Key][]*event.Question{}, map[string]string{}}
}

// Learn notes a decision's questions.
func (r *Redactor) Learn(d *event.Decision) {
	for _, q := range d.GetQuestions() {
		known := r.questions[d.Key()]
		if !slices.ContainsFunc(known, func(k *event.Question) bool { return k.GetId() == q.GetId() }) {
			r.questions[d.Key()] = append(known, q)
		}
	}
}

// Event redacts an event.
func (r *Redactor) Event(e *event.Event) {
	if ch := e.GetChange(); ch.GetMeta() != nil {
		r.meta(ch.GetMeta())
		ch.Body = r.document(ch.GetBody())
	}
	if o := e.GetOutcome(); o != nil {
		o.Error = Gist(o.GetError())
		for _, a := range o.GetAnswers() {
			a.Id = r.id(a.GetId())
			if aboutStatus(a.GetOperation()) {
				a.Result = r.within(a.GetResult(), status)
			}
		}
	}
	if s := e.GetResync(); s.GetError() != "" {
		s.Error = cut
	}
	if c := e.GetCapacity(); c.GetError() != "" {
		c.Error = Gist(c.GetError())
	}
	r.report(e.GetReport())
}

// Decision redacts a decision.
func (r *Redactor) Decision(d *event.Decision) {
	d.Reason = Gist(d.GetReason())
	assumptions := append([]*event.Assumption{d.GetSubject(), d.GetPolicy()}, d.GetCauses()...)
	for _, w := range d.GetWrites() {
		where := ordinary
		if w.GetVerb() == event.Write_VERB_STATUS {
			where = status
		}
		w.Body, assumptions = r.within(w.GetBody(), where), append(assumptions, w.GetTarget())
		assumptions = append(assumptions, w.GetSecret().GetObjects()...)
	}
	if w := d.GetWork(); w != nil {
		assumptions = append(assumptions, r.work(w)...)
	}
	for _, a := range assumptions {
		if a.GetFingerprint() != 0 {
			a.Fingerprint = r.fingerprint(a.GetFingerprint())
		}
	}
	for _, q := range d.GetQuestions() {
		q.Id, q.Arguments = r.id(q.GetId()), nil
	}
	if n := d.GetNotice(); n != nil {
		n.Message = Gist(n.GetMessage())
	}
}

// aboutStatus reports whether an answer's result is a status, or has one.
func aboutStatus(operation string) bool {
	return operation == string(api.AggregateStatus) || strings.HasPrefix(operation, string(api.InterpretStatus))
}

const cut = "(redacted)"

// Gist keeps Swell's own words of a reason or an error, which end at the first colon. What follows may be
// the words of the hub, a member, a webhook or a rule, and so may quote an object.
func Gist(text string) string {
	if own, _, quotes := strings.Cut(text, ": "); quotes {
		return own + ": " + cut
	}
	return text
}

func (r *Redactor) meta(m *object.Meta) {
	keyed, version := r.digest(m.GetDigest()), m.GetRef().GetVersion()
	for _, q := range r.questions[m.Key()] {
		original := event.QuestionID(m.GetDigest(), version, q.GetWebhook())
		r.ids[original] = event.QuestionID(keyed, version, q.GetWebhook())
	}
	m.Digest, m.Fingerprint = keyed, r.fingerprint(m.GetFingerprint())
	for name, value := range m.GetMarks() {
		m.Marks[name] = r.annotation(name, value)
	}
}

func (r *Redactor) id(id string) string {
	if derived, ok := r.ids[id]; ok || id == "" {
		return derived
	}
	return r.digest(id)
}

func (r *Redactor) sum(data []byte) []byte {
	h := hmac.New(sha256.New, r.key)
	h.Write(data)
	return h.Sum(nil)
}

func (r *Redactor) digest(digest string) string {
	return hex.EncodeToString(r.sum([]byte(digest))[:16])
}

func (r *Redactor) fingerprint(f uint64) uint64 {
	return binary.BigEndian.Uint64(r.sum(binary.BigEndian.AppendUint64(nil, f))) | 1
}

// token gives all values the same one where there is no key.
func (r *Redactor) token(value string) string {
	if r.key == nil {
		return cut
	}
	return "redacted-" + hex.EncodeToString(r.sum([]byte(value))[:4])
}

// annotation keeps only marks: tools copy whole objects into the others.
func (r *Redactor) annotation(name, value string) string {
	switch format, digest, _ := strings.Cut(value, ":"); {
	case name == api.DigestAnnotation, name == api.LazyAnnotation:
		return format + ":" + r.digest(digest)
	case object.IsMark(name):
		return value
	}
	return r.token(value)
}

// document returns an object or a patch, redacted, with every other byte as it was.
func (r *Redactor) document(body []byte) []byte { return r.within(body, ordinary) }

func (r *Redactor) within(body []byte, p place) []byte {
	if len(body) == 0 {
		return nil
	}
	return r.appendValue(make([]byte, 0, len(body)), "", gjson.ParseBytes(body), p)
}
