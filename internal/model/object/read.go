package object

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Secret is the one kind whose content is never logged.
var Secret = Kind{Kind: "Secret"}

// ErrNoKey is returned for a Secret when there is no key to digest it with.
var ErrNoKey = errors.New("a Secret cannot be read without the digest key")

// lastApplied repeats the whole object, a Secret's data included.
const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// IsMark reports whether a label or annotation is Karmada's or Swell's. Marks are not part of the digest.
func IsMark(key string) bool {
	const forUsers = "namespace.karmada.io/skip-auto-propagation"
	return strings.HasPrefix(key, "swell.io/") || strings.Contains(key, ".karmada.io") && key != forUsers
}

// Canonical encodes v so that equal values give equal bytes.
func Canonical[T any](v T) (jsontext.Value, error) {
	return json.Marshal(v, json.Deterministic(true), jsontext.ReorderRawObjects(true))
}

type members = map[string]jsontext.Value

// lenient accepts whatever the hub stores: a raw field may have duplicate keys or invalid UTF-8.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// ignored is a field that is skipped when read and never written.
type ignored struct{}

func (*ignored) UnmarshalJSONFrom(d *jsontext.Decoder) error { return d.SkipValue() }

type document struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   metadata `json:"metadata"`
	Status     ignored  `json:"status,omitzero"`
	Content    members  `json:",embed"` //nolint:staticcheck // The linter does not know this option.
}

type metadata struct {
	Name            string            `json:"name"`
	Namespace       string            `json:"namespace,omitzero"`
	UID             string            `json:"uid,omitzero"`
	ResourceVersion string            `json:"resourceVersion,omitzero"`
	Generation      int64             `json:"generation,omitzero"`
	Created         time.Time         `json:"creationTimestamp,omitzero"`
	Deleted         time.Time         `json:"deletionTimestamp,omitzero"`
	Labels          map[string]string `json:"labels,omitempty"`
	Annotations     map[string]string `json:"annotations,omitempty"`
	Finalizers      []string          `json:"finalizers,omitempty"`
	ManagedFields   ignored           `json:"managedFields,omitzero"`
	Rest            members           `json:",embed"` //nolint:staticcheck // The linter does not know this option.
}

// Read turns the JSON of an object of the given collection into its metadata and the body to log.
//
// The body is canonical and lacks managedFields, resourceVersion, kubectl's copy of the object, and
// whatever status no decision reads. Of a Secret it keeps the type and the metadata, less every
// annotation that is not a mark, since tools copy content there; a Secret's digest is keyed, so that its
// content cannot be guessed.
// An override policy that may reach a Secret loses its overriders and those annotations, in the
// digest too. Its generation shows when they change.
//
// The digest is a stored format: bindings carry it, and a change to it would rewrite them all.
func Read(collection *Ref, raw, key []byte) (*Meta, []byte, error) {
	secret := collection.GroupKind() == Secret
	if secret && len(key) == 0 {
		return nil, nil, ErrNoKey
	}
	var doc document
	if err := json.Unmarshal(raw, &doc, lenient); err != nil {
		return nil, nil, fmt.Errorf("reading a %s: %w", collection.GetKind(), err)
	}
	m := &doc.Metadata
	meta := &Meta{
		Ref: collection.At(m.Namespace, m.Name), Uid: m.UID, ResourceVersion: m.ResourceVersion,
		Generation: m.Generation, Created: m.Created.Unix(), Deleting: !m.Deleted.IsZero(),
		Finalizers: m.Finalizers, Labels: m.Labels, Marks: filter(m.Annotations, true),
	}
	m.ResourceVersion = ""
	if collection.GroupKind() == Service {
		meta.Written = writtenFields(raw)
	}
	if overridesSecrets(collection.GroupKind(), doc.Content) {
		m.Annotations = meta.Marks
		if err := dropOverriders(doc.Content); err != nil {
			return nil, nil, fmt.Errorf("reading a %s: %w", collection.GetKind(), err)
		}
	}

	content, err := canonical(doc.Content)
	if err != nil {
		return nil, nil, err
	}
	meta.Digest, err = digest(*m, content, secret, key)
	if err != nil {
		return nil, nil, err
	}

	delete(m.Annotations, lastApplied)
	if secret {
		m.Annotations = meta.Marks
		maps.DeleteFunc(doc.Content, func(name string, _ jsontext.Value) bool { return name != "type" })
		content, err = canonical(doc.Content)
		if err != nil {
			return nil, nil, err
		}
	}
	var status []byte
	if kept := keptStatus(collection.GroupKind(), doc.Content, raw); kept != nil {
		status, err = canonical(kept)
		if err != nil {
			return nil, nil, err
		}
	}
	head, err := canonical(m)
	if err != nil {
		return nil, nil, err
	}
	sum := sha256.Sum256(slices.Concat([]byte(meta.Digest), head, status))
	meta.Fingerprint = binary.BigEndian.Uint64(sum[:]) | 1
	return meta, assemble(collection, head, content, status), nil
}

func digest(m metadata, content []byte, secret bool, key []byte) (string, error) {
	m.Generation, m.Labels, m.Annotations = 0, filter(m.Labels, false), filter(m.Annotations, false)
	written, err := canonical(&m)
	if err != nil {
		return "", err
	}
	h := sha256.New()
	if secret {
		h = hmac.New(sha256.New, key)
	}
	h.Write(written)
	h.Write(content)
	return hex.EncodeToString(h.Sum(nil)[:16]), nil
}

// canonical is Canonical for text from the hub, in which it replaces invalid UTF-8.
func canonical[T any](v T) ([]byte, error) {
	return json.Marshal(v, json.Deterministic(true), jsontext.ReorderRawObjects(true), lenient)
}

// assemble joins the parts without encoding the content a second time.
func assemble(collection *Ref, head, content, status []byte) []byte {
	body := make([]byte, 0, len(head)+len(content)+128)
	body, _ = jsontext.AppendQuote(append(body, `{"apiVersion":`...), collection.APIVersion())
	body, _ = jsontext.AppendQuote(append(body, `,"kind":`...), collection.GetKind())
	body = append(append(body, `,"metadata":`...), head...)
	if status != nil {
		body = append(append(body, `,"status":`...), status...)
	}
	if len(content) > len("{}") {
		body = append(body, ',')
	}
	return append(body, content[1:]...)
}

// filter returns the entries that are marks, or those that are not.
func filter(all map[string]string, marks bool) map[string]string {
	var kept map[string]string
	for key, value := range all {
		if IsMark(key) == marks {
			if kept == nil {
				kept = make(map[string]string, len(all))
			}
			kept[key] = value
		}
	}
	return kept
}
