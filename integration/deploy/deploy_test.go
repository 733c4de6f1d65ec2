package deploy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// TestReleases runs one release after another on one hub.
func TestReleases(t *testing.T) {
	hub := rig.StartHub(t, testhub.WithFlag("enable-admission-plugins", "OwnerReferencesPermissionEnforcement"))
	member := testhub.Start(t)

	t.Run("defaults", func(t *testing.T) {
		r := newRelease(t, hub, "defaults")
		r.install()
		passwords := r.secret("swell-nats-passwords")
		r.install("--set", "settings.retention-age=4s")
		rig.Must(t, rig.Want("an upgrade keeps the passwords", maps.Equal(passwords, r.secret("swell-nats-passwords")), true))

		r.run()
		rig.Must(t, rig.Want("pods", len(r.pods), 9))
		r.checkLifecycle("plain")
		r.checkQuiet()
		r.checkUnlistedKind("unlisted")
		r.checkHubRefusals()
		rig.Eventually(t, func() error {
			trimmed := slices.ContainsFunc(r.pods, func(p *pod) bool { return strings.Contains(p.Output(), "trimmed the log") })
			return rig.Want("a bridge has trimmed the log", trimmed, true)
		})
	})

	t.Run("groups", func(t *testing.T) {
		r := newRelease(t, hub, "groups")
		certificate := newCertificate(t)
		r.createSecret("nats-tls", certificate)
		// Unquoted, NATS would take these for numbers.
		r.createSecret("swell-nats-passwords", map[string]string{"bridge": "1", "matcher": "2k", "binder": "3mb", "courier": "7", "cli": "4x4", "admin": "5", "route": "6g"})
		r.hub.Create(standInCRD("PodMonitor"), standInCRD("PrometheusRule"))
		r.hub.Resource("PodMonitor.monitoring.coreos.com", "")
		r.hub.Resource("PrometheusRule.monitoring.coreos.com", "")
		r.install("--values", "testdata/groups.yaml")

		r.run()
		rig.Must(t, rig.Want("pods", len(r.pods), 12))
		r.checkNetworkPolicies("courier:8443", "console:8443")
		r.checkConsoleObjects()
		prometheus := r.startPrometheus()
		east := rig.NewMember(t, "east", member)
		east.Join(r.hub)
		r.checkLifecycle("grouped")
		rig.Swell(t, "install", "--kubeconfig", hub.Kubeconfig)
		r.checkConsoleAnswers(r.hub, "grouped", "web", "--server", "http://"+r.address("swell-console", 80))
		r.checkExtraKinds("extra")
		checkDelivery(r.hub, east, "delivered")
		r.checkDeliveryRefusals()
		r.checkMonitoring()
		prometheus.checkDashboard()
		ca := write(t, t.TempDir(), "ca.crt", certificate["ca.crt"])
		r.checkCommands("east", ca, "grouped")
		prometheus.checkAlerts(func(command string) {
			rig.Swell(t, command, "--nats-url", r.natsURL("admin"), "--nats-prefix", "east", "--nats-ca", ca)
		})
		checkPurge(t, r.hub, east, "grouped")
		checkAgentChart(r, rig.Wrap(t, member))
		r.checkQuiet()
		r.checkNATSRefusals("east", ca)
		r.checkMemberQuestions("east", ca)
	})

	t.Run("bare hub", func(t *testing.T) { checkBareHub(t, newRelease(t, hub, "bare"), rig.NewMember(t, "east", member)) })
	t.Run("shadow", func(t *testing.T) { checkShadow(t, newRelease(t, hub, "shadow")) })

	for name, secure := range map[string]security{"nkeys": withNKeys, "creds": withCredentials, "certs": withCertificates, "token": withToken} {
		t.Run("external NATS with "+name, func(t *testing.T) { checkExternal(t, newRelease(t, hub, name), secure) })
	}
}

// bind creates a Deployment and a policy in a new namespace, and waits for the binding.
func (r *release) bind(namespace string) {
	r.t.Helper()
	r.hub.Create(rig.Namespace(namespace), rig.Deployment(namespace, "web"), rig.Policy(namespace, "all"))
	r.hub.Await(rig.Bindings, namespace+"/web-deployment", rig.Holder, "all")
}

// checkLifecycle has the services make each sort of request: to claim, bind, refresh, release and remove.
func (r *release) checkLifecycle(namespace string) {
	r.t.Helper()
	r.bind(namespace)
	r.hub.Patch(rig.Deployments, namespace+"/web", `{spec: {replicas: 5}}`)
	r.hub.Await(rig.Bindings, namespace+"/web-deployment", "spec.replicas", "5")

	r.hub.Create(
		fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: login}, stringData: {key: value}}`, namespace),
		policyFor(namespace, "v1", "Secret"),
		fmt.Sprintf(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: 1}`, namespace),
		fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: %s},
			spec: {resourceSelectors: [{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, name: %[1]s}]}}`, namespace))
	r.hub.Await(rig.Bindings, namespace+"/login-secret", rig.Holder, "secret")
	r.hub.Await(rig.ClusterBindings, namespace+"-priorityclass", "spec.resource.name", namespace)

	r.hub.Delete(rig.Policies, namespace+"/secret")
	r.hub.Await("Secret", namespace+"/login", rig.Holder, "")
	r.hub.AwaitCount(rig.Policies, namespace, 1)
	r.hub.Delete("Secret", namespace+"/login")
	r.hub.AwaitCount(rig.Bindings, namespace, 1)
}

// policyFor returns a policy that is named after the one kind that it selects.
func policyFor(namespace, apiVersion, kind string) string {
	return fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: %s, name: %s},
		spec: {resourceSelectors: [{apiVersion: %s, kind: %s}]}}`, namespace, strings.ToLower(kind), apiVersion, kind)
}
