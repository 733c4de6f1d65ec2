package copies

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/swell-io/swell/internal/engine/interpret"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// A Draft is an object on its way into a member.
type Draft struct {
	body []byte
	mark api.CopyMark
	// pinned says that mark.Replicas does not follow from what is applied.
	pinned bool
}

// NewDraft starts from a rendered object. The mark's Fields and Replicas are filled in later.
func NewDraft(body []byte, mark api.CopyMark) *Draft {
	retained := gjson.GetBytes(body, "metadata.labels."+gjson.Escape(api.RetainReplicasLabel)).Str == "true"
	return &Draft{body: body, mark: mark, pinned: retained}
}

// memberOwned lists the fields that a member fills in or binds, and that keep its value once it has one.
var memberOwned = map[object.Kind][]string{
	{Kind: "Service"}:               {"spec.clusterIP", "spec.clusterIPs", "spec.healthCheckNodePort"},
	{Kind: "PersistentVolumeClaim"}: {"spec.volumeName"},
	{Kind: "PersistentVolume"}:      {"spec.claimRef"},
	{Kind: "Pod"}:                   {"spec.nodeName"},
}

var (
	clusterRole    = object.Kind{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}
	serviceAccount = object.Kind{Kind: "ServiceAccount"}
)

// Retain takes over from the object in the member whatever is the member's to decide.
// A field that the draft does not set needs nothing, since an apply leaves it alone.
func (d *Draft) Retain(have *Object, autoscaled bool, rule interpret.Script) (err error) {
	kind, wanted := have.Ref.GroupKind(), func(path string) gjson.Result { return gjson.GetBytes(d.body, path) }
	var paths []string
	switch {
	case kind == clusterRole && wanted("aggregationRule").Exists():
		paths = []string{"rules"}
	case kind == object.Secret && wanted("type").Str == "kubernetes.io/service-account-token":
		paths = []string{"data"}
	case wanted("spec.clusterIP").Str == "None":
		// A Service cannot become headless, and the member should say so.
	default:
		paths = memberOwned[kind]
	}
	if autoscaled && !d.pinned {
		d.mark.Replicas, d.pinned = replicas(d.body), true
	}
	if d.pinned {
		paths = append([]string{"spec.replicas"}, paths...)
	}
	for _, path := range paths {
		if theirs := gjson.GetBytes(have.Raw, path); theirs.Exists() && wanted(path).Exists() {
			if d.body, err = sjson.SetRawBytes(d.body, path, []byte(theirs.Raw)); err != nil {
				return err
			}
		}
	}
	if kind == serviceAccount {
		err = d.joinPullSecrets(have)
	}
	if err != nil || rule == nil {
		return err
	}
	return d.run(rule, have)
}

// joinPullSecrets keeps those that a member adds to a ServiceAccount. An apply replaces that list as a whole.
func (d *Draft) joinPullSecrets(have *Object) (err error) {
	const path = "imagePullSecrets"
	wanted := gjson.GetBytes(d.body, path).Array()
	if len(wanted) == 0 {
		return nil
	}
	for _, theirs := range gjson.GetBytes(have.Raw, path).Array() {
		sameName := func(ours gjson.Result) bool { return ours.Get("name").Str == theirs.Get("name").Str }
		if !slices.ContainsFunc(wanted, sameName) {
			if d.body, err = sjson.SetRawBytes(d.body, path+".-1", []byte(theirs.Raw)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Draft) run(rule interpret.Script, have *Object) error {
	observed, err := sjson.DeleteBytes(have.Raw, "metadata.managedFields")
	if err == nil {
		d.body, err = rule(d.body, observed)
	}
	switch {
	case err != nil && have.Ref.GroupKind() == object.Secret:
		return errors.New("the Retain rule failed (its words are left out, as they may quote the Secret)")
	case err != nil:
		return fmt.Errorf("the Retain rule failed: %w", err)
	case !gjson.GetBytes(d.body, "metadata").IsObject():
		return errors.New("the Retain rule returned no object")
	}
	return nil
}

// Learn completes the mark from the member's answer to a dry run of Body.
func (d *Draft) Learn(answer []byte) {
	d.mark.Fields = fieldsHash(answer)
	// The member's admission may have its own idea of the number, which is then no drift.
	if !d.pinned && replicas(d.body) != nil {
		d.mark.Replicas = replicas(answer)
	}
}

// Body returns the object to apply, with its marks.
func (d *Draft) Body() ([]byte, error) {
	body, err := sjson.SetBytes(d.body, labelPath, d.mark.Hub)
	if err != nil {
		return nil, err
	}
	return sjson.SetBytes(body, markPath, d.mark.String())
}

// Release returns the merge patch that takes Swell's marks and its ownership of fields off a copy.
func (o *Object) Release() []byte {
	var others []string
	for _, entry := range gjson.GetBytes(o.Raw, "metadata.managedFields").Array() {
		if entry.Get("manager").Str != api.FieldManager {
			others = append(others, entry.Raw)
		}
	}
	if others == nil {
		others = []string{"{}"} // An empty list would mean no change.
	}
	return fmt.Appendf(nil, `{"metadata":{"labels":{%q:null},"annotations":{%q:null},"managedFields":[%s]}}`,
		api.HubLabel, api.CopyAnnotation, strings.Join(others, ","))
}
