package delivery

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// diagnose runs `swell doctor`, and returns its findings as "PART SEVERITY CHECK", sorted, and all that it printed.
func diagnose(tb testing.TB, args ...string) (findings []string, status int, said string) {
	tb.Helper()
	status, said = rig.Run(tb, "swell", append([]string{"doctor", "-o", "json"}, args...)...)
	for _, part := range gjson.Get(said[max(strings.Index(said, "{"), 0):], "parts").Array() {
		for _, f := range part.Get("findings").Array() {
			rig.Must(tb, rig.Want("it has a remedy: "+f.Raw, f.Get("remedy").Str != "", true))
			findings = append(findings, part.Get("name").Str+" "+f.Get("severity").Str+" "+f.Get("check").Str)
		}
	}
	slices.Sort(findings)
	return findings, status, said
}

const conversionCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: levers.convert.example.com}, spec: {
	group: convert.example.com, scope: Namespaced, names: {kind: Lever, plural: levers},
	conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: nowhere, name: convert}}}},
	versions: [{name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}},
		{name: v1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}]}}`

const protectedLabel = `metadata: {labels: {resourcetemplate.karmada.io/deletion-protected: Always}}`

func TestDoctor(t *testing.T) {
	t.Parallel()
	f := newPushedFleet(t).up()
	expect := func(f *fleet, wantStatus int, want []string, flags ...string) (said string) {
		f.tb.Helper()
		rig.Eventually(f.tb, func() error {
			var findings []string
			var status int
			findings, status, said = diagnose(f.tb, append(flags, "--kubeconfig", f.hub.Kubeconfig, "--data-dir", f.dir)...)
			if err := rig.Want("the findings in "+said, strings.Join(findings, "; "), strings.Join(want, "; ")); err != nil {
				return err
			}
			return rig.Want("the exit status", status, wantStatus)
		})
		return said
	}

	f.run("a sound fleet has no finding, but for tokens that end in a day", "do-sound", func(f *fleet) {
		expect(f, 0, nil, "--strict", "--warn-before=1h")
		contains(f.tb, expect(f, 1, []string{"member/east error credentials", "member/west error credentials"}), "will end in 23h")
	})

	f.run("the hub's flags keep a chart's objects from acting there", "do-inert", func(f *fleet) {
		f.hub.Create(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: do-inert}, webhooks: [{
			name: ingress.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: nowhere, name: admit}},
			rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: [ingresses, persistentvolumeclaims]}]}]}`,
			rig.VolumeClaim("do-inert", "data"))
		f.hub.Patch(claims, "do-inert/data", `status: {phase: Bound, capacity: {storage: 1Gi}}`, "status")
		expect(f, 0, nil, "--warn-before=1h")
		f.hub.Patch(claims, "do-inert/data", `spec: {resources: {requests: {storage: 2Gi}}}`)
	})

	f.run("it names an object whose protection the hub does not enforce", "do-label", func(f *fleet) {
		f.hub.Create(rig.ConfigMap("do-label", "precious"))
		f.hub.Patch("ConfigMap", "do-label/precious", protectedLabel)
		contains(f.tb, expect(f, 1, []string{"hub error deletion-protection"}, "--warn-before=1h"), "ConfigMap do-label/precious")
		_, said := rig.Run(f.tb, "swell", "install", "--kubeconfig", f.hub.Kubeconfig)
		contains(f.tb, said, "The deletion-protection label has no effect on this hub")
		f.hub.Delete("ConfigMap", "do-label/precious")
	})

	t.Run("with the remedy, the hub enforces it", func(t *testing.T) {
		hub := rig.StartHub(t, testhub.AsHub("ValidatingAdmissionPolicy"))
		_, said := rig.Run(t, "swell", "install", "--kubeconfig", hub.Kubeconfig)
		rig.Must(t, rig.Want("a warning in "+said, strings.Contains(said, "no effect"), false))
		hub.Create(rig.ConfigMap("default", "precious"))
		hub.Patch("ConfigMap", "default/precious", protectedLabel)
		rig.Eventually(t, func() error {
			dryRun := metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}
			err := hub.Resource("ConfigMap", "default").Delete(t.Context(), "precious", dryRun)
			return rig.Want("the deletion is refused", apierrors.IsForbidden(err), true)
		})
		findings, _, said := diagnose(t, "--kubeconfig", hub.Kubeconfig, "--data-dir", t.TempDir())
		rig.Must(t, rig.Want("the findings in "+said, strings.Join(findings, "; "),
			"hub warning members; nats error reachable"))
	})

	f.run("it names what belongs in an envelope, and what no member gets", "do-wrong", func(f *fleet) {
		f.hub.Create(conversionCRD, `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: kube-system, name: elect}}`)
		f.hub.Create(`{apiVersion: convert.example.com/v1beta1, kind: Lever, metadata: {namespace: do-wrong, name: one}}`)
		f.awaitAnswer("Lever do-wrong/one is waiting", "why", "lever/one", "-n", "do-wrong")
		f.hub.Create(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.metrics.example.com}, spec: {
			group: metrics.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: nowhere, name: adapter}}}`)
		f.hub.Patch(rig.Clusters, "east", `spec: {insecureSkipTLSVerification: true}`)
		f.west.Front.Use(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			rig.Refuse(w, http.StatusUnauthorized, "Unauthorized", "Unauthorized")
		})
		f.west.Front.Drop()
		var findings []string
		var said string
		rig.Eventually(f.tb, func() error {
			findings, _, said = diagnose(f.tb, "--warn-before=1h", "--kubeconfig", f.hub.Kubeconfig, "--data-dir", f.dir)
			missing := slices.DeleteFunc([]string{
				"hub error api-services", "hub error conversion-webhooks", "hub warning skipped-namespaces",
				"member/east warning tls", "member/west error credentials", "member/west error ready",
			}, func(want string) bool { return slices.Contains(findings, want) })
			return rig.Want("the findings missing from "+said, strings.Join(missing, "; "), "")
		})
		contains(f.tb, said, "no member gets Role kube-system/elect")
	})

	t.Run("it names the flags that an ordinary API server lacks", func(t *testing.T) {
		plain := rig.Wrap(t, testhub.Start(t, testhub.WithFlag("allow-privileged", "false")))
		findings, status, said := diagnose(t, "--kubeconfig", plain.Kubeconfig, "--data-dir", t.TempDir())
		rig.Must(t, rig.Want("the findings in "+said, strings.Join(findings, "; "),
			"hub error crds; hub warning admission-plugins; hub warning api-server-flags; hub warning api-server-flags; nats error reachable"))
		rig.Must(t, rig.Want("the exit status", status, 1))
		contains(t, said, "--disable-admission-plugins=DefaultIngressClass,")
	})
}
