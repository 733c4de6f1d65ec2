package api

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/swell-io/swell/internal/model/object"
)

// An Approval is an operator's answer to the removals that are held in a member at that moment.
type Approval struct {
	// Time tells one approval from another.
	Time time.Time `json:"time"`
	// Keep has the copies released, and not deleted.
	Keep bool `json:"keep,omitempty"`
	// These narrow it, where they are set. Kind is written as Kind.group.
	Namespace string `json:"namespace,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Name      string `json:"name,omitempty"`
	// Shown has the hashes of the removals that the operator was shown. If there are any, it covers only those and,
	// with More, others that are not protected. So it covers no data that was held later, or under a stale list.
	Shown []string `json:"shown,omitempty"`
	More  bool     `json:"more,omitempty"`
}

// An approval of whatever is held has format 1, which is only its time. Any other has format 2, which is JSON.
// A courier that knows only format 1 refuses that, and does not take it for an approval of all.
const approvalAsJSON = "2:"

// String returns the value of ApproveAnnotation.
func (a Approval) String() string {
	if a.Blanket() {
		return Versioned(a.Time.UTC().Format(time.RFC3339Nano))
	}
	text, _ := json.Marshal(a) // Strings and a time of this era cannot fail.
	return approvalAsJSON + string(text)
}

// ParseApproval reads the value of ApproveAnnotation. It leaves out the time of one in format 1.
func ParseApproval(mark string) (a Approval, err error) {
	if text, ok := strings.CutPrefix(mark, approvalAsJSON); ok {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.DisallowUnknownFields() // A mistyped field must not widen it.
		err = decoder.Decode(&a)
		return a, err
	}
	_, err = Unversioned(mark)
	return a, err
}

// Narrowed reports whether it names a namespace, a kind or a name.
func (a Approval) Narrowed() bool { return a.Namespace != "" || a.Kind != "" || a.Name != "" }

// Blanket reports whether it approves the deletion of whatever is held.
func (a Approval) Blanket() bool { return !a.Narrowed() && !a.Keep && a.Shown == nil && !a.More }

// ShownAs returns a removal's entry in Approval.Shown.
func ShownAs(key object.Key) string {
	sum := sha256.Sum256([]byte(key.String()))
	return base64.RawURLEncoding.EncodeToString(sum[:9])
}

// Covers reports whether it answers a copy's removal.
func (a Approval) Covers(key object.Key, protected bool) bool {
	unlisted := a.More && !protected || a.Shown == nil && !a.More
	return a.Selects(key) && (unlisted || slices.Contains(a.Shown, ShownAs(key)))
}

// Selects reports whether a copy has its namespace, kind and name. A Namespace counts as being in itself.
func (a Approval) Selects(key object.Key) bool {
	namespace := key.Namespace
	if key.Kind == Namespace {
		namespace = key.Name
	}
	return (a.Namespace == "" || a.Namespace == namespace) && (a.Kind == "" || a.Kind == key.Kind.String()) &&
		(a.Name == "" || a.Name == key.Name)
}

// DefaultProtectedKinds are the kinds that hold data unless --protected-kinds says otherwise.
var DefaultProtectedKinds = []string{
	"PersistentVolumeClaim", "PersistentVolume", "CustomResourceDefinition.apiextensions.k8s.io", "Namespace",
}
