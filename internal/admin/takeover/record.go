// Package takeover keeps at the hub what Swell must remember of a takeover from Karmada, and removes
// Swell's marks when the hub is handed back.
package takeover

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

var record = &object.Ref{
	Version: "v1", Kind: "ConfigMap", Resource: "configmaps", Namespace: api.TakeoverRecord.Namespace,
	Name: api.TakeoverRecord.Name,
}

// The record's data. The time at which the takeover began is the record's own creationTimestamp.
const (
	fieldVersion  = "resourceVersion"
	fieldAccepted = "accepted" // "all", or absent.
	fieldCauses   = "acceptedCauses"
	fieldObjects  = "acceptedObjects" // A JSON array of entries.
)

// format is the version of the record. A release reads every version up to its own.
const format = 1

type entry struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// Read returns the hub's takeover; nil if it has had none.
func Read(ctx context.Context, hub *kube.Client) (*event.Takeover, error) {
	t, _, err := read(ctx, hub)
	return t, err
}

func read(ctx context.Context, hub *kube.Client) (t *event.Takeover, version string, err error) {
	q := kube.Query{Collection: record.At(record.GetNamespace(), ""), Labels: api.TakeoverLabel}
	_, err = hub.List(ctx, q, func(raw []byte) error {
		var existing corev1.ConfigMap
		err := json.Unmarshal(raw, &existing)
		if err == nil && existing.Name == record.GetName() {
			version = existing.ResourceVersion
			t, err = parse(&existing)
		}
		return err
	})
	if err != nil {
		return nil, "", fmt.Errorf("reading %s: %w", api.Title(api.TakeoverRecord), err)
	}
	return t, version, nil
}

func parse(existing *corev1.ConfigMap) (*event.Takeover, error) {
	label := existing.Labels[api.TakeoverLabel]
	switch found, err := strconv.Atoi(label); {
	case err != nil || found < 1:
		return nil, fmt.Errorf("its label %s is %q, which is not a format version", api.TakeoverLabel, label)
	case found > format:
		return nil, fmt.Errorf("it has format %q and this Swell reads up to %d: upgrade Swell", label, format)
	}
	t := &event.Takeover{
		ResourceVersion: existing.Data[fieldVersion], Began: existing.CreationTimestamp.Unix(),
		Accepted: existing.Data[fieldAccepted] == "all", AcceptedCauses: strings.Fields(existing.Data[fieldCauses]),
	}
	var entries []entry
	if text := existing.Data[fieldObjects]; text != "" {
		if err := json.Unmarshal([]byte(text), &entries); err != nil {
			return nil, fmt.Errorf("its %s cannot be read: %w", fieldObjects, err)
		}
	}
	for _, e := range entries {
		kind := schema.ParseGroupKind(e.Kind)
		t.AcceptedObjects = append(t.AcceptedObjects, &object.Ref{
			Group: kind.Group, Kind: kind.Kind, Namespace: e.Namespace, Name: e.Name,
		})
	}
	return t, nil
}

// Begin is Read, but first records a takeover if the hub has had none and its bindings are Karmada's.
func Begin(ctx context.Context, hub *kube.Client, served kube.Served) (*event.Takeover, error) {
	if err := served.CheckCRDs(); err != nil {
		return nil, err
	}
	t, readErr := Read(ctx, hub)
	// If the record may not be read, go on: that matters only if the bindings turn out to be Karmada's.
	if t != nil || readErr != nil && !apierrors.IsForbidden(readErr) {
		return t, readErr
	}
	theirs, err := madeByKarmada(ctx, hub, served)
	if err != nil {
		return nil, err
	}
	if !theirs {
		return nil, nil // There is no takeover.
	}
	if err := create(ctx, hub, served); err != nil && !apierrors.IsAlreadyExists(err) {
		return nil, fmt.Errorf("the hub's bindings are Karmada's, and the takeover cannot be recorded in %s: %w",
			api.Title(api.TakeoverRecord), err)
	}
	t, err = Read(ctx, hub)
	if t == nil && err == nil {
		err = fmt.Errorf("%s lacks the label %s: delete it", api.Title(api.TakeoverRecord), api.TakeoverLabel)
	}
	return t, err
}

func create(ctx context.Context, hub *kube.Client, served kube.Served) error {
	version, err := hub.ResourceVersion(ctx, collection(served, api.PropagationPolicy))
	if err != nil {
		return err
	}
	body, err := json.Marshal(corev1.ConfigMap{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: record.GetNamespace(), Name: record.GetName(),
			Labels: map[string]string{api.TakeoverLabel: strconv.Itoa(format)},
		},
		Data: map[string]string{fieldVersion: version},
	})
	if err == nil {
		_, err = hub.Create(ctx, record, body)
	}
	return err
}

// collection is for a kind that Served.CheckCRDs has found.
func collection(served kube.Served, kind object.Kind) *object.Ref {
	found, _ := served.Find(kind)
	return found.Collection
}

var errOurs = errors.New("a binding is Swell's")

// madeByKarmada reports whether some binding has a claim and none has a digest. Swell gives each binding that it makes
// a digest, so on such a hub the list ends at the first binding.
func madeByKarmada(ctx context.Context, hub *kube.Client, served kube.Served) (claimed bool, err error) {
	for _, scope := range api.Scopes {
		q := kube.Query{Collection: collection(served, scope.Binding), MetadataOnly: true}
		_, err := hub.List(ctx, q, func(raw []byte) error {
			var marks api.Marks
			if err := json.Unmarshal([]byte(gjson.GetBytes(raw, "metadata").Raw), &marks); err != nil {
				return err
			}
			claimed = claimed || marks.Claim().Exists()
			if marks.Annotations[api.DigestAnnotation] != "" {
				return errOurs
			}
			return nil
		})
		if errors.Is(err, errOurs) {
			return false, nil
		} else if err != nil {
			return false, fmt.Errorf("listing the bindings: %w", err)
		}
	}
	return claimed, nil
}

// An Acceptance names changes that are no longer to be held back.
type Acceptance struct {
	All     bool
	Causes  []string
	Objects []object.Key
}

// ErrNone says that there is no takeover to accept.
var ErrNone = errors.New("this hub has no takeover, so nothing is held back: " +
	"one begins when Swell first starts, without --shadow, on bindings that Karmada made")

// Accept adds to what has been accepted.
func Accept(ctx context.Context, hub *kube.Client, more Acceptance) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		t, version, err := read(ctx, hub)
		if err != nil {
			return err
		} else if t == nil {
			return ErrNone
		}
		patch, err := more.patch(t)
		if err == nil {
			_, err = hub.Patch(ctx, record, version, patch)
		}
		return err
	})
}

func (a Acceptance) patch(t *event.Takeover) ([]byte, error) {
	data := map[string]*string{fieldAccepted: new("all"), fieldCauses: nil, fieldObjects: nil}
	if !a.All && !t.GetAccepted() {
		keys := slices.Clone(a.Objects)
		for _, ref := range t.GetAcceptedObjects() {
			keys = append(keys, ref.Key())
		}
		slices.SortFunc(keys, object.Key.Compare)
		entries := []entry{}
		for _, key := range slices.Compact(keys) {
			entries = append(entries, entry{key.Kind.String(), key.Namespace, key.Name})
		}
		objects, err := json.Marshal(entries)
		if err != nil {
			return nil, err
		}
		causes := slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Causes, t.GetAcceptedCauses()))))
		data = map[string]*string{fieldCauses: new(strings.Join(causes, " ")), fieldObjects: new(string(objects))}
	}
	return json.Marshal(map[string]map[string]*string{"data": data})
}
