package binder

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A workState says whether one of Karmada's Works matches its template. A Work does not record the template's
// resourceVersion, so their content is compared.
type workState int

const (
	workCurrent workState = iota
	// workOlder names an earlier generation or a deleted template of the same name.
	workOlder
	// workDiffers has other content, which Karmada's known changes do not explain.
	workDiffers
	// workOverridden has other content, which its overrides may explain.
	workOverridden
)

// pruned is what Karmada takes out of a template of some kind, as JSON pointers.
var pruned = map[string][]string{
	"Deployment": {
		"/metadata/annotations/deployment.kubernetes.io~1revision",
		"/metadata/annotations/deployment.kubernetes.io~1revision-history",
	},
	"PersistentVolumeClaim": {"/metadata/annotations/volume.kubernetes.io~1selected-node"},
	"Service":               {"/spec/clusterIP", "/spec/clusterIPs"},
	"ServiceAccount":        {"/secrets"},
}

var prunedOfTokens = []string{"/data", "/metadata/annotations/kubernetes.io~1service-account.uid"}

func compareWork(template, work gjson.Result) workState {
	manifest := work.Get("spec.workload.manifests.0")
	annotation := func(of gjson.Result, name string) gjson.Result {
		return of.Get("metadata.annotations." + gjson.Escape(name))
	}
	uid := annotation(manifest, "resourcetemplate.karmada.io/uid")
	generation := annotation(manifest, "resourcetemplate.karmada.io/generation")
	if uid.Exists() && uid.Str != template.Get("metadata.uid").Str ||
		generation.Exists() && generation.Int() < template.Get("metadata.generation").Int() {
		return workOlder
	}

	exempt, state := pruned[template.Get("kind").Str], workDiffers
	if template.Get("type").Str == "kubernetes.io/service-account-token" {
		exempt = prunedOfTokens
	}
	for _, name := range []string{"applied-cluster-overrides", "applied-overrides"} {
		if applied := annotation(work, "policy.karmada.io/"+name); applied.Exists() {
			exempt, state = slices.Concat(exempt, overwritten(gjson.Parse(applied.Str))), workOverridden
		}
	}
	// An up-to-date generation proves that the content is current, so then only labels and annotations are compared.
	if maps.Equal(leaves(template, !generation.Exists(), exempt), leaves(manifest, !generation.Exists(), exempt)) {
		return workCurrent
	}
	return state
}

// overwritten returns JSON pointers to the values that the applied overrides replace.
func overwritten(applied gjson.Result) (pointers []string) {
	for _, overriders := range applied.Get("#.overriders").Array() {
		for _, path := range overriders.Get("plaintext.#.path").Array() {
			pointers = append(pointers, path.Str)
		}
		for _, field := range []string{"labels", "annotations"} {
			for _, o := range overriders.Get(field + "Overrider").Array() {
				for _, key := range o.Get("value.@keys").Array() {
					pointers = append(pointers, "/metadata/"+field+"/"+pointerEscapes.Replace(key.Str))
				}
			}
		}
	}
	return pointers
}

// bookkeeping matches claims, Swell's marks, and the labels and annotations that Karmada adds to a manifest.
var bookkeeping = regexp.MustCompile(`^/metadata/\w+/(swell\.io~1|karmada\.io~1managed$|` +
	`resourcetemplate\.karmada\.io~1(uid|generation|managed-\w+)$|` +
	`(work|(cluster)?(resourcebinding|propagationpolicy))\.karmada\.io~1)`)

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// leaves flattens what a user wrote into a map by JSON pointer: labels, annotations and, if asked, the content.
func leaves(doc gjson.Result, content bool, exempt []string) map[string]string {
	all := map[string]string{}
	var walk func(pointer string, value gjson.Result)
	walk = func(pointer string, value gjson.Result) {
		switch {
		case slices.Contains(exempt, pointer), value.Type == gjson.Null:
		case value.IsObject() || value.IsArray():
			value.ForEach(func(key, child gjson.Result) bool {
				walk(pointer+"/"+pointerEscapes.Replace(key.String()), child)
				return true
			})
		case !bookkeeping.MatchString(pointer):
			all[pointer] = value.String()
		}
	}
	walk("/metadata/labels", doc.Get("metadata.labels"))
	walk("/metadata/annotations", doc.Get("metadata.annotations"))
	doc.ForEach(func(key, value gjson.Result) bool {
		if content && key.Str != "metadata" && key.Str != "status" {
			walk("/"+key.Str, value)
		}
		return true
	})
	return all
}
