package bridge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

// A restored etcd gives out its revisions a second time, so a resourceVersion alone does not name a state of the hub.
// A witness is a fact about one revision which a restore to an earlier one makes false. This file takes witnesses and
// checks them, with reads alone.

// A finding is what the hub's answers say of some witnesses. The zero value means that nothing speaks against them.
type finding struct {
	// proof says how the hub contradicts a witness.
	proof string
	// doubt says why a restore can be neither shown nor ruled out.
	doubt string
}

// identityLeases are those that each kube-apiserver renews at its start, and then every ten seconds. API servers are
// restarted for a restore, so these are among a new history's first writes. A lease keeps its holderIdentity through
// a restart, so that says nothing.
var identityLeases = kube.Query{
	Collection: &object.Ref{
		Group: "coordination.k8s.io", Version: "v1", Kind: "Lease", Resource: "leases",
		Namespace: metav1.NamespaceSystem,
	},
	Labels: "apiserver.kubernetes.io/identity",
}

// readServers returns the identity leases at a resourceVersion, or at the newest if that is empty.
func readServers(ctx context.Context, hub *kube.Client, version string) (*event.ServersWitness, error) {
	leases := map[string]string{}
	version, err := hub.ListAt(ctx, identityLeases, version, func(raw []byte) error {
		leases[gjson.GetBytes(raw, "metadata.name").Str] = gjson.GetBytes(raw, "spec.renewTime").Str
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &event.ServersWitness{ResourceVersion: version, Leases: leases}, nil
}

// checkServers compares a witness with the hub, whose present leases are now.
func checkServers(ctx context.Context, hub *kube.Client, seen, now *event.ServersWitness) (finding, error) {
	version, then := seen.GetResourceVersion(), now
	var err error
	switch {
	case kube.Older(now.GetResourceVersion(), version):
		return finding{proof: fmt.Sprintf("its revision is %s, and was %s", now.GetResourceVersion(), version)}, nil
	case now.GetResourceVersion() != version:
		then, err = readServers(ctx, hub, version)
	}
	switch {
	case errors.Is(err, kube.ErrNoPast):
		return finding{doubt: "its revision " + version + " has been compacted"}, nil
	case err == nil && !maps.Equal(seen.GetLeases(), then.GetLeases()):
		return finding{proof: "its revision " + version + " is not the one that Swell saw"}, nil
	}
	return finding{}, err
}

// witnessOf describes the write that gave an object its resourceVersion.
func witnessOf(collection *object.Ref, raw []byte, deleted bool) *event.WriteWitness {
	metadata := gjson.GetBytes(raw, "metadata")
	w := &event.WriteWitness{
		Ref: collection.At(metadata.Get("namespace").Str, metadata.Get("name").Str), Uid: metadata.Get("uid").Str,
		ResourceVersion: metadata.Get("resourceVersion").Str, Generation: metadata.Get("generation").Int(),
		Deleted: deleted,
	}
	for _, written := range metadata.Get("managedFields.#.time").Array() {
		w.Time = max(w.GetTime(), written.Str)
	}
	return w
}

// readWrite returns a witness's object as it is at a resourceVersion, nil if absent, and the version of that answer.
// It lists by name, since a bridge may not get.
func readWrite(
	ctx context.Context, hub *kube.Client, ref *object.Ref, version string,
) (found *event.WriteWitness, at string, err error) {
	q := kube.Query{Collection: ref.At(ref.GetNamespace(), ""), Name: ref.GetName(), MetadataOnly: true}
	at, err = hub.ListAt(ctx, q, version, func(raw []byte) error {
		if w := witnessOf(ref, raw, false); w.GetRef().Key() == ref.Key() {
			found = w
		}
		return nil
	})
	return found, at, err
}

func sameWrite(a, b *event.WriteWitness) bool {
	return a.GetUid() == b.GetUid() && a.GetResourceVersion() == b.GetResourceVersion() && a.GetTime() == b.GetTime()
}

// checkWrite finds proof if the hub's history lacks a write.
func checkWrite(ctx context.Context, hub *kube.Client, seen *event.WriteWitness) (finding, error) {
	lost, err := isLost(ctx, hub, seen)
	switch {
	case errors.Is(err, kube.ErrNoPast), apierrors.IsNotFound(err), apierrors.IsForbidden(err):
		return finding{}, nil
	case err != nil || !lost:
		return finding{}, err
	}
	return finding{proof: fmt.Sprintf("it lacks the write to %s at revision %s",
		api.Title(seen.GetRef().Key()), seen.GetResourceVersion())}, nil
}

// isLost asks first about the present, which compaction does not affect.
func isLost(ctx context.Context, hub *kube.Client, seen *event.WriteWitness) (bool, error) {
	version := seen.GetResourceVersion()
	now, newest, err := readWrite(ctx, hub, seen.GetRef(), "")
	switch {
	case err != nil:
		return false, err
	case kube.Older(newest, version), kube.Older(now.GetResourceVersion(), version):
		return true, nil
	case now.GetUid() == seen.GetUid() && (seen.GetDeleted() || now.GetGeneration() < seen.GetGeneration()):
		return true, nil
	case sameWrite(now, seen):
		return false, nil
	}
	then, _, err := readWrite(ctx, hub, seen.GetRef(), version)
	if !seen.GetDeleted() {
		return !sameWrite(then, seen), err
	}
	revision, parseErr := strconv.ParseUint(version, 10, 64)
	if err != nil || then != nil || parseErr != nil {
		return then != nil, err
	}
	// An object that was created after the backup is absent too, but was not there just before.
	before, _, err := readWrite(ctx, hub, seen.GetRef(), strconv.FormatUint(revision-1, 10))
	return before.GetUid() != seen.GetUid(), err
}
