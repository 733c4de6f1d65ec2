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

// The annotations by which a template says how its copies are written.
const (
	// LeaveAloneAnnotation lists, with commas or line breaks, the fields that are the member's once the copy exists.
	LeaveAloneAnnotation = "swell.io/leave-alone"
	// CreateOnlyAnnotation, set to "true", has a copy created where it is missing, and never changed.
	CreateOnlyAnnotation = "swell.io/create-only"
)

// ReleasedManager gets the fields of a released copy, so that Swell can take them back if it adopts the object.
const ReleasedManager = "swell-released"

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

	// An older mark has none of the following.

	// Values is a hash of Swell's fields and their values, less those that are left alone. It replaces Fields.
	Values string `json:"values,omitempty"`
	// Whole says that Swell created or updated the whole object, and did not apply it.
	Whole bool `json:"whole,omitempty"`
	// LeaveAlone and CreateOnly repeat the template's annotations.
	LeaveAlone []string `json:"leaveAlone,omitempty"`
	CreateOnly bool     `json:"createOnly,omitempty"`
	// Source and SourceVersion are the template's digest and resourceVersion.
	Source        string `json:"source,omitempty"`
	SourceVersion string `json:"sourceVersion,omitempty"`
	// Overrides counts the override policies that shaped the copy.
	Overrides uint32 `json:"overrides,omitempty"`
	// Envelope is the template's name, if that is an envelope. It has the copy's namespace.
	Envelope string `json:"envelope,omitempty"`
	// Identity is a hash of the labels and annotations that name the copy's policy, binding and template.
	Identity string `json:"identity,omitempty"`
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
