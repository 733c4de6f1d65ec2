package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// The marks on a copy, which is a template's object in a member.
const (
	// HubLabel has the hub's ID, so that copies can be listed. It has no version, since every
	// Swell must find them. Controllers pass labels on, so it alone makes no object a copy.
	HubLabel = "swell.io/hub"
	// CopyAnnotation holds a CopyMark.
	CopyAnnotation = "swell.io/copy"
	// RetainReplicasLabel, set to "true" on a template, leaves spec.replicas to the member once the copy exists.
	RetainReplicasLabel = "resourcetemplate.karmada.io/retain-replicas"
)

// FieldManager is the name under which Swell writes, at the hub and in members.
const FieldManager = "swell"

// The marks on a Cluster.
const (
	// ApproveAnnotation holds an Approval.
	// The courier takes it off once it has acted, so it approves nothing that comes later.
	ApproveAnnotation = "swell.io/approve"
	// PurgeAnnotation, with the value Versioned("true"), has the member's copies removed when the Cluster is deleted.
	PurgeAnnotation = "swell.io/purge"
	// PurgeFinalizer keeps the Cluster until that is done.
	PurgeFinalizer = "swell.io/purge"
)

// The conditions of a Cluster.
const (
	ClusterReady = "Ready"
	// RemovalsHeld is true while removals wait for approval. Its message starts with their number.
	RemovalsHeld = "RemovalsHeld"
)

// ErrNewerMark is returned for a mark that this Swell must not act on.
var ErrNewerMark = errors.New("a newer Swell wrote it: upgrade Swell")

// Unversioned undoes Versioned.
func Unversioned(mark string) (string, error) {
	version, value, found := strings.Cut(mark, ":")
	switch format, err := strconv.Atoi(version); {
	case !found || err != nil || format < 1:
		return "", errors.New("it does not start with a format's version and a colon")
	case format > MarkFormat:
		return "", fmt.Errorf("it has format %d, so %w", format, ErrNewerMark)
	}
	return value, nil
}

// A CopyMark is all that Swell needs to know of a copy after losing its own state.
type CopyMark struct {
	Hub string `json:"hub"`
	// Of is the copy's own key, which tells it from an object that inherited or borrowed its marks.
	Of string `json:"of"`
	// Template is the template's UID, and Digest that of the work last applied.
	Template string `json:"template"`
	Digest   string `json:"digest"`
	// Fields is a hash of the set of fields that Swell owned after that, less spec.replicas.
	Fields string `json:"fields"`
	// Replicas is what spec.replicas should be while no autoscaler aims at the copy; nil if that is left to the member.
	Replicas *int32 `json:"replicas,omitempty"`
	Preserve bool   `json:"preserve,omitempty"`
	Adopted  bool   `json:"adopted,omitempty"`
	// TakenFrom is the hub that had created an adopted copy. If this hub inherits from that one, it is adopted no more.
	TakenFrom string `json:"takenFrom,omitempty"`
}

// String returns the value of CopyAnnotation.
func (m CopyMark) String() string {
	text, _ := json.Marshal(m) // Strings and booleans cannot fail.
	return Versioned(string(text))
}

// ParseCopyMark reads the value of CopyAnnotation.
func ParseCopyMark(mark string) (m CopyMark, err error) {
	value, err := Unversioned(mark)
	if err == nil {
		err = json.Unmarshal([]byte(value), &m)
	}
	if err != nil {
		return CopyMark{}, fmt.Errorf("its annotation %s cannot be read: %w", CopyAnnotation, err)
	}
	return m, nil
}
