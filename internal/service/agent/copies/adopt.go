package copies

import (
	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
)

// An apply removes a field only if Swell is its one owner. So Swell takes fields from other managers in two cases: from
// the tool that deployed an object which it adopts, and from whoever shares a field that the template has lost.

// TakeOver returns the merge patch that has to come before the draft is applied over have; nil if none is needed.
// The answer is the member's to a dry run.
func (d *Draft) TakeOver(have *Object, answer []byte) []byte {
	all, gathered := d.gather(have)
	lost := all.swells(false).lostIn(managersOf(answer).swells(false))
	if all, taken := all.takeFromOthers(lost); taken || gathered {
		return all.patch()
	}
	return nil
}

// gather returns have's managers once Swell's apply owns all that the draft is to replace.
func (d *Draft) gather(have *Object) (managers, bool) {
	all := managersOf(have.Raw)
	var deployer manager
	if have.Mark == nil && have.OtherHub == "" {
		deployer = all.deployerOf(d.body)
	}
	return all.gather(func(m manager) fieldSet {
		if deployer.Fields == nil || m.Name != deployer.Name || m.Subresource != "" {
			return nil
		}
		return m.Fields.without(neverTaken(d.kind))
	})
}

// deployerOf returns the manager that owns the most of a document's fields, such as kubectl or Helm; the zero manager if
// none owns any, or if that is Swell's own.
func (all managers) deployerOf(body []byte) (deployer manager) {
	most, doc := 0, gjson.ParseBytes(body)
	for _, m := range all {
		owned := 0
		m.Fields.walk(doc, nil, func([]step, gjson.Result) { owned++ })
		if owned > most && m.Subresource == "" && m.Name != "kube-controller-manager" {
			deployer, most = m, owned
		}
	}
	if deployer.isSwell() || deployer.Name == api.ReleasedManager {
		return manager{}
	}
	return deployer
}

// neverTaken returns the fields that stay with an adopted object's deployer, since removing them would be refused or
// would do harm.
func neverTaken(kind object.Kind) fieldSet {
	fields := fieldsAt("metadata.finalizers", "metadata.ownerReferences", "status", "spec.replicas")
	switch kind {
	case pod, volumeClaim, volume, api.Job, api.Namespace:
		return fields.union(fieldsAt("spec"))
	case object.Service:
		return fields.union(fieldsAt("spec.ipFamilies", "spec.ipFamilyPolicy")).union(fieldsAt(memberOwned[kind]...))
	}
	return fields
}
