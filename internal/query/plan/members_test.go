package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/testing/logtest"
)

// inMembers gives each change of a copy, with the paths that change.
func inMembers(p *Plan) (lines []string) {
	for _, t := range p.Templates {
		for _, c := range t.Copies {
			words := []string{string(c.Verb), t.Object.Name, "in", c.Cluster}
			for _, change := range c.Changes {
				words = append(words, change.Path)
			}
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return lines
}

const (
	storefront = `{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: shop, name: storefront},
  spec: {propagateDeps: true, resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}], %s}}`
	override = `{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {namespace: shop, name: marked},
  spec: {resourceSelectors: [%s], overrideRules: [{targetCluster: {clusterNames: [east]}, overriders: {labelsOverrider: [{operator: add, value: {mark: %s}}]}}]}}`
	cluster = `{apiVersion: cluster.karmada.io/v1alpha1, kind: Cluster, metadata: {name: %s, labels: {env: %s}}}`
)

// documents marks where flow-style YAML begins, which would otherwise be taken for JSON.
func documents(all ...string) string { return "---\n" + strings.Join(all, next) }

func TestAPlanForMembersComesTrue(t *testing.T) {
	for name, manifests := range map[string]string{
		"a move":               fmt.Sprintf(storefront, "placement: {clusterAffinity: {clusterNames: [west]}}"),
		"an override":          fmt.Sprintf(override, "{apiVersion: v1, kind: ConfigMap}", "a"),
		"an override for all":  fmt.Sprintf(override, "", "a"),
		"a namespace":          `{apiVersion: v1, kind: Namespace, metadata: {name: fresh}}`,
		"an edit of something": `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: web-settings}, data: {currency: francs}}`,
	} {
		t.Run(name, func(t *testing.T) {
			planned, live := logtest.Fleet(t), logtest.Fleet(t)
			live.Members["north"].Resync()
			live.Settle()
			before := len(live.Decisions)
			live.Apply(manifests)
			live.Settle()
			var want, got []string
			for _, o := range live.Decisions[before:] {
				if w := o.GetWork(); w != nil {
					want = append(want, fmt.Sprint(w.GetVerb() == event.Work_VERB_APPLY, o.Key().Name, w.GetCluster()))
				}
			}
			p, err := against(t, planned).Apply(t.Context(), read(t, documents(manifests)))
			if err != nil {
				t.Fatal(err)
			}
			for _, template := range p.Templates {
				for _, c := range template.Copies {
					got = append(got,
						fmt.Sprint(c.Verb == Create || c.Verb == Update, template.Object.Name, c.Cluster))
				}
			}
			slices.Sort(want)
			slices.Sort(got)
			if len(want) == 0 || !slices.Equal(got, want) {
				t.Errorf("planned %q\nand did %q", got, want)
			}
		})
	}
}

func TestPlansForMembers(t *testing.T) {
	const (
		web = `{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web},
  spec: {replicas: 1, template: {spec: {containers: [{name: app, image: %s}]}}, %s}}`
		crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.example.com},
  spec: {group: example.com, scope: Cluster, names: {kind: Gadget, plural: gadgets}, versions: [{name: v1, served: true}]}}`
		gadget = `{apiVersion: example.com/v1, kind: Gadget, metadata: {name: g}}`
		wide   = `{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: wide}, spec: {resourceSelectors: [%s]}}`
		defs   = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition}`
		things = `{apiVersion: example.com/v1, kind: Gadget}`
	)
	for name, c := range map[string]struct {
		base, manifests []string
		deleting        bool
		want            string
	}{
		"the hub's defaults are no change": {nil, []string{fmt.Sprintf(web, "web:1", "")}, false, ""},
		"nor do they go with an edit": {nil, []string{fmt.Sprintf(web, "web:2", "")}, false,
			"update web in east spec.template.spec.containers[0].image"},
		"a suspended member gets nothing": {
			nil, []string{fmt.Sprintf(storefront, "suspension: {dispatching: true}"), fmt.Sprintf(web, "web:2", "")},
			false, "withhold web in east",
		},
		"a preserved copy is released": {
			[]string{fmt.Sprintf(storefront, "preserveResourcesOnDeletion: true")},
			[]string{fmt.Sprintf(web, "web:1", "")}, true, "release web in east",
		},
		"deleting a policy removes nothing":  {nil, []string{fmt.Sprintf(storefront, "")}, true, ""},
		"a member's manifest keeps its APIs": {nil, []string{fmt.Sprintf(cluster, "east", "other")}, false, ""},
		"a kind goes where its CRD does": {
			nil, []string{crd, gadget, fmt.Sprintf(wide, defs+","+things)}, false,
			"create gadgets.example.com in east; create g in east",
		},
		"and not without it": {nil, []string{crd, gadget, fmt.Sprintf(wide, things)}, false, ""},
		"a planned member serves every kind": {
			[]string{fmt.Sprintf(cluster, "west", "prod")}, []string{crd, gadget, fmt.Sprintf(wide, things)}, false,
			"create g in west",
		},
		"a Secret's override's edit shows": {[]string{fmt.Sprintf(override, "", "a")},
			[]string{fmt.Sprintf(override, "", "b")}, false, "update web in east"},
		"and its repetition is no change": {[]string{fmt.Sprintf(override, "", "a")},
			[]string{fmt.Sprintf(override, "", "a")}, false, ""},
	} {
		t.Run(name, func(t *testing.T) {
			log := logtest.New(t)
			log.Deliver()
			log.Join("east", "{}")
			log.Apply(fmt.Sprintf(storefront, "") + next + fmt.Sprintf(web, "web:1", "revisionHistoryLimit: 10"))
			log.Settle()
			hub := against(t, log)
			if c.base != nil {
				if _, err := hub.Apply(t.Context(), read(t, documents(c.base...))); err != nil {
					t.Fatal(err)
				}
			}
			do := hub.Apply
			if c.deleting {
				do = hub.Delete
			}
			p, err := do(t.Context(), read(t, documents(c.manifests...)))
			if err != nil {
				t.Fatal(err)
			}
			if got := strings.Join(inMembers(p), "; "); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

// inEast returns a settled hub that has delivered some manifests to one member, which may lose two copies.
func inEast(t *testing.T, cluster string, manifests ...string) *Hub {
	t.Helper()
	log := logtest.New(t)
	log.Deliver()
	east := log.Join("east", cluster)
	east.Brake.Share, east.Brake.Floor = 0, 2
	east.Resync()
	log.Apply(strings.Join(manifests, next))
	log.Settle()
	return against(t, log)
}

func configMap(name string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: %s}}`, name)
}

const allConfigMaps = `{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy,
  metadata: {namespace: shop, name: all}, spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap}]}}`

func TestAPlanForeseesTheBrakeAndAPurge(t *testing.T) {
	templates := []string{configMap("a"), configMap("b"), configMap("c")}
	purge := fmt.Sprintf(`metadata: {annotations: {%s: "1:true"}, finalizers: [%s]}`,
		api.PurgeAnnotation, api.PurgeFinalizer)
	for name, c := range map[string]struct {
		deleted []string
		held    int
	}{
		"the brake holds the third removal": {templates, 1},
		"a purge passes the brake":          {[]string{fmt.Sprintf(cluster, "east", "prod")}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			hub := inEast(t, purge, append(slices.Clone(templates), allConfigMaps)...)
			p, err := hub.Delete(t.Context(), read(t, documents(c.deleted...)))
			if err != nil {
				t.Fatal(err)
			}
			held := slices.DeleteFunc(slices.Clone(p.Templates), func(t Template) bool { return !t.Copies[0].Held })
			const want = "remove a in east; remove b in east; remove c in east"
			if got := strings.Join(inMembers(p), "; "); got != want || len(held) != c.held {
				t.Errorf("got %s, with %d held", got, len(held))
			}
		})
	}
}

func TestAPlanForeseesThatAWaitTimesOut(t *testing.T) {
	// An override that fails keeps the ConfigMap from being sent.
	const broken = `{apiVersion: policy.karmada.io/v1alpha1, kind: OverridePolicy, metadata: {namespace: shop, name: bad},
  spec: {resourceSelectors: [{apiVersion: v1, kind: ConfigMap}],
    overrideRules: [{overriders: {plaintext: [{path: /no/such/path, operator: replace, value: 1}]}}]}}`
	const web = `{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web},
  spec: {template: {spec: {volumes: [{name: v, configMap: {name: settings}}]}}}}`
	hub := inEast(t, "{}", configMap("settings"), broken, fmt.Sprintf(storefront, ""))
	p, err := hub.Apply(t.Context(), read(t, documents(web)))
	if err != nil {
		t.Fatal(err)
	}
	warnings := strings.Join(p.Warnings, "\n")
	if !slices.Contains(inMembers(p), "create web in east") || !strings.Contains(warnings, "delayed by up to 5 minutes") {
		t.Errorf("got %q, with the warnings %q", inMembers(p), warnings)
	}
}
