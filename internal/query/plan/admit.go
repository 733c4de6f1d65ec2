package plan

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/manifest"
)

// A document is a manifest that the hub would take, read as the bridge would read it.
type document struct {
	source string
	meta   *object.Meta
	body   []byte
	// secretSpec is the spec of an override policy that may target a Secret. The body lacks its values.
	secretSpec string
}

// anyKey digests Secrets. The hub's own key never leaves it, so these digests compare with no logged one.
var anyKey = []byte("plan")

// admit returns one document for each object, the last where several manifests name it.
func (h *Hub) admit(manifests []manifest.Manifest) ([]document, error) {
	var documents []document
	at := map[object.Key]int{}
	for _, m := range manifests {
		d, err := h.read(m)
		if err != nil {
			return nil, fmt.Errorf("%s: %s %s: %w",
				m.Source, m.GVK.Kind, cmp.Or(gjson.GetBytes(m.JSON, "metadata.name").String(), "without a name"), err)
		}
		key := d.meta.Key()
		switch i, twice := at[key]; {
		case api.IsBinding(key.Kind):
			h.warn("%s: %s is left out, as bindings are Swell's to write", m.Source, api.Title(key))
		case twice:
			h.warn("%s: %s is also in %s, and the later one counts", m.Source, api.Title(key), documents[i].source)
			documents[i] = d
		default:
			at[key], documents = len(documents), append(documents, d)
		}
	}
	return documents, nil
}

func (h *Hub) read(m manifest.Manifest) (document, error) {
	r, err := h.served(m.GVK)
	if err != nil {
		return document{}, err
	}
	raw := m.JSON
	switch given := gjson.GetBytes(raw, "metadata.namespace").String(); {
	case !r.GetNamespaced():
		raw, err = sjson.DeleteBytes(raw, "metadata.namespace")
	case given == "":
		raw, err = sjson.SetBytes(raw, "metadata.namespace", h.Namespace)
	case h.Enforce && given != h.Namespace:
		err = fmt.Errorf("it is in namespace %s, and --namespace is %s", given, h.Namespace)
	}
	if err != nil {
		return document{}, err
	}
	d := document{source: m.Source}
	d.meta, d.body, err = object.Read(r.GetRef(), raw, anyKey)
	var wrong *json.SemanticError
	switch key := d.meta.Key(); {
	case errors.As(err, &wrong) && wrong.GoType != nil && wrong.GoType.Kind() == reflect.String:
		return d, fmt.Errorf("%s must be text: put its value in quotes", wrong.JSONPointer)
	case err != nil:
		return d, err
	case key.Name == "":
		return d, errors.New("it needs metadata.name")
	case h.Admits != nil:
		if err := h.Admits(key); err != nil {
			return d, err
		}
	}
	switch spec := []byte(gjson.GetBytes(raw, "spec").Raw); {
	case api.IsPolicy(r.Kind()):
		err = h.checkPolicy(d)
	case r.Kind() == api.Cluster && h.delivers():
		_, err = api.ParseMember(d.body)
	case api.IsOverride(r.Kind()) && len(spec) > 0 && object.MayTargetSecret(spec):
		spec, err = object.Canonical(jsontext.Value(spec))
		d.secretSpec = string(spec)
	}
	return d, err
}

// checkPolicy validates a policy as the CRD's schema would. A field that it does not know may be a newer Karmada's.
func (h *Hub) checkPolicy(d document) error {
	p, err := api.ParsePolicy(d.meta, d.body)
	if err != nil {
		return err
	}
	var unknown *json.SemanticError
	spec := []byte(gjson.GetBytes(d.body, "spec").Raw)
	strictErr := json.Unmarshal(spec, &api.PolicySpec{}, json.RejectUnknownMembers(true))
	if errors.As(strictErr, &unknown) && errors.Is(strictErr, json.ErrUnknownName) {
		h.warn("%s: %v has the unknown field /spec%s", d.source, p, unknown.JSONPointer)
	}
	if len(p.Spec.ResourceSelectors) == 0 {
		return errors.New("it needs spec.resourceSelectors")
	}
	return nil
}
