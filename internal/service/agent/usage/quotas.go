package usage

import (
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"

	"github.com/swell-io/swell/internal/engine/capacity"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

type quotas struct{ rows[quota] }

type quota struct {
	free   map[string]int64
	scopes []corev1.ScopedResourceSelectorRequirement
}

func (*quotas) collection() *object.Ref {
	return &object.Ref{Version: "v1", Kind: "ResourceQuota", Resource: "resourcequotas"}
}

// set goes by the spec's limits, which the member's controller has yet to copy to the status of a new quota.
func (t *quotas) set(key object.Key, raw []byte) bool {
	doc := gjson.ParseBytes(raw)
	q, used := &quota{free: amounts(doc.Get("spec.hard"))}, amounts(doc.Get("status.used"))
	maps.DeleteFunc(q.free, func(entry string, _ int64) bool { return capacity.ResourceOf(entry) == "" })
	var spec corev1.ResourceQuotaSpec
	if len(q.free) == 0 || json.Unmarshal([]byte(doc.Get("spec").Raw), &spec) != nil {
		return t.put(key, nil)
	}
	for entry, hard := range q.free {
		q.free[entry] = max(hard-used[entry], 0)
	}
	for _, name := range spec.Scopes {
		q.scopes = append(q.scopes, corev1.ScopedResourceSelectorRequirement{
			ScopeName: name, Operator: corev1.ScopeSelectorOpExists,
		})
	}
	if spec.ScopeSelector != nil {
		q.scopes = append(q.scopes, spec.ScopeSelector.MatchExpressions...)
	}
	return t.put(key, q)
}

func (t *quotas) encode() (all []*event.Quota) {
	for _, key := range t.keys() {
		q := t.byKey[key]
		encoded := &event.Quota{Namespace: key.Namespace, Name: key.Name, Free: q.free}
		for _, s := range q.scopes {
			encoded.Scopes = append(encoded.Scopes, &event.QuotaScope{
				Name: string(s.ScopeName), Operator: string(s.Operator), Values: s.Values,
			})
		}
		all = append(all, encoded)
	}
	return all
}
