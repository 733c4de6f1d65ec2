package copies

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/swell-io/swell/internal/engine/interpret"
	"github.com/swell-io/swell/internal/model/object"
)

var (
	clusterRole    = object.Kind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}
	serviceAccount = object.Kind{Kind: "ServiceAccount"}
	pod            = object.Kind{Kind: "Pod"}
	volume         = object.Kind{Kind: "PersistentVolume"}
	volumeClaim    = object.Kind{Kind: "PersistentVolumeClaim"}
)

// memberOwned lists the fields that a member fills in or binds, and that keep its value once it has one.
var memberOwned = map[object.Kind][]string{
	object.Service: {"spec.clusterIP", "spec.clusterIPs", healthCheckPort},
	volume:         {"spec.claimRef"},
	pod:            {"spec.nodeName"},
}

// Retain takes over from the object in the member whatever is the member's to decide.
// A field that the draft does not set needs nothing, since an apply leaves it alone.
func (d *Draft) Retain(have *Object, scaling Autoscaling, rule interpret.Script) error {
	var paths []string
	switch {
	case d.kind == clusterRole && d.get("aggregationRule").Exists():
		paths = []string{"rules"}
	case d.kind == object.Secret && d.get("type").Str == "kubernetes.io/service-account-token":
		paths = []string{"data"}
	case d.get("spec.clusterIP").Str == "None":
		// A Service cannot become headless, and the member should say so.
	default:
		paths = memberOwned[d.kind]
	}
	if wanted := replicas(d.body); !d.pinned && scaling.actsOn(have) && !scaling.yieldsTo(wanted, have) {
		d.mark.Replicas, d.pinned = wanted, true
	}
	if d.pinned {
		paths = append([]string{"spec.replicas"}, paths...)
	}
	for _, path := range paths {
		if theirs := gjson.GetBytes(have.Raw, path); theirs.Exists() && d.get(path).Exists() {
			d.set(path, theirs.Raw)
		}
	}
	switch d.kind {
	case serviceAccount:
		d.join("imagePullSecrets", have)
	case pod:
		d.join("spec.tolerations", have) // None can be removed.
	}
	for _, p := range parsePatterns(d.mark.LeaveAlone) {
		d.body = []byte(p.keep(gjson.ParseBytes(d.body), gjson.ParseBytes(have.Raw)))
	}
	if d.err != nil || rule == nil {
		return d.err
	}
	return d.run(rule, have)
}

// join keeps the items that a member adds to a list which an apply replaces as a whole.
func (d *Draft) join(path string, have *Object) {
	const identity = "[name,key,operator,value,effect]" // A pull secret has the first, and a toleration the others.
	wanted := d.get(path).Array()
	if len(wanted) == 0 {
		return
	}
	for _, theirs := range gjson.GetBytes(have.Raw, path).Array() {
		same := func(ours gjson.Result) bool { return sameJSON(ours.Get(identity), theirs.Get(identity)) }
		if !slices.ContainsFunc(wanted, same) {
			d.set(path+".-1", theirs.Raw)
		}
	}
}

func (d *Draft) run(rule interpret.Script, have *Object) error {
	observed, err := sjson.DeleteBytes(have.Raw, "metadata.managedFields")
	if err == nil {
		d.body, err = rule(d.body, observed)
	}
	switch {
	case err != nil && d.kind == object.Secret:
		return errors.New("the Retain rule failed (its words are left out, as they may quote the Secret)")
	case err != nil:
		return fmt.Errorf("the Retain rule failed: %w", err)
	case !d.get("metadata").IsObject():
		return errors.New("the Retain rule returned no object")
	}
	return nil
}

// Probe returns the draft without a name, for a dry run that shows what the member's admission makes of it.
func (d *Draft) Probe() ([]byte, error) {
	body, err := sjson.DeleteBytes(d.body, "metadata.name")
	if err != nil {
		return nil, err
	}
	return sjson.SetBytes(body, "metadata.generateName", d.get("metadata.name").Str)
}

// KeepAdmitted takes the member's value wherever that is what its admission makes of the draft's, as the answer to a dry
// run of Probe shows. It reports whether that changes the draft.
func (d *Draft) KeepAdmitted(have *Object, answer []byte) (changed bool) {
	fields := managersOf(answer).swells(true)
	wanted, live := fields.values(d.body), fields.values(have.Raw)
	for id, admitted := range fields.values(answer) {
		ours, theirs := wanted[id], live[id]
		if ours.Exists() && !sameJSON(ours.Result, theirs.Result) && sameJSON(admitted.Result, theirs.Result) {
			d.set(ours.path, theirs.Raw)
			changed = true
		}
	}
	return changed
}

// A located value has its path in a document.
type located struct {
	gjson.Result
	path string
}

// values returns what the set owns in a document, by IDs that are the same in every version of the document.
func (s fieldSet) values(doc []byte) map[string]located {
	all := map[string]located{}
	s.walk(gjson.ParseBytes(doc), nil, func(at []step, v gjson.Result) {
		// Swell must not come to own what admission puts into an empty object.
		if v.Raw != "{}" {
			all[idOf(at)] = located{v, pathOf(at)}
		}
	})
	return all
}
