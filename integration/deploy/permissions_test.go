package deploy

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/infra/broker"
)

// checkCommands runs the commands that read as the user cli, and those that change the log as admin.
func (r *release) checkCommands(prefix, ca, namespace string) {
	r.t.Helper()
	as := func(user string) []string {
		return []string{"--nats-url", r.natsURL(user), "--nats-prefix", prefix, "--nats-ca", ca}
	}
	reader, admin := as("cli"), as("admin")
	export := filepath.Join(r.t.TempDir(), "export")
	for _, c := range [][]string{
		{"Deployment.apps", "status"},
		{"web", "get", "bindings", "-n", namespace},
		{"all", "why", "deployment/web", "-n", namespace},
		{"web", "history", "deployment/web", "-n", namespace},
		{"web", "replay", "-n", namespace},
		{"web", "plan", "-f", write(r.t, r.t.TempDir(), "plan.yaml", rig.Deployment(namespace, "web-two"))},
		{"Exported", "export", "-o", export},
	} {
		wantText(r.t, rig.Swell(r.t, slices.Concat(c[1:], reader)...), c[0])
	}

	tail := rig.Start(r.t, "swell", append([]string{"tail", "-n", namespace}, reader...)...)
	refused := rig.Start(r.t, "swell", append([]string{"pause"}, reader...)...)
	refused.AwaitOutput("Permissions Violation")
	refused.Kill()

	rig.Swell(r.t, append([]string{"pause"}, admin...)...)
	r.hub.Create(rig.ConfigMap(namespace, "late"))
	tail.AwaitOutput("late")
	wantText(r.t, strings.ToLower(rig.Swell(r.t, append([]string{"status"}, reader...)...)), "paused")
	rig.Swell(r.t, append([]string{"resume"}, admin...)...)
	r.hub.Await(rig.Bindings, namespace+"/late-configmap", rig.Holder, "all")
}

// checkMemberQuestions sees that the user cli may ask about a member, and the user courier answer.
func (r *release) checkMemberQuestions(prefix, ca string) {
	r.t.Helper()
	connect := func(user string) *nats.Conn {
		conn, err := nats.Connect(r.natsURL(user), nats.RootCAs(ca), nats.Timeout(rig.Patience), broker.Inbox(prefix, user))
		rig.Must(r.t, err)
		r.t.Cleanup(conn.Close)
		return conn
	}
	courier := connect("courier")
	_, err := courier.Subscribe(prefix+".member.unjoined", func(m *nats.Msg) { _ = m.Respond(m.Data) })
	rig.Must(r.t, errors.Join(err, courier.FlushTimeout(rig.Patience)))
	_, err = connect("cli").Request(prefix+".member.unjoined", nil, rig.Patience)
	rig.Must(r.t, err)
}

// checkNATSRefusals tries each subject as every user whom it is not for. P stands for the prefix.
func (r *release) checkNATSRefusals(prefix, ca string) {
	r.t.Helper()
	const services = "bridge matcher binder courier"
	publish := map[string]string{
		"P.events.apps.v1.Deployment.0":            "bridge binder courier",
		"P.events.swell_io.v1.Survey.all":          "bridge courier",
		"P.decisions.work.east.Deployment.0":       "matcher",
		"P.lease.courier":                          "courier",
		"P.agent.east.key.down":                    "courier",
		"P.events.apps.v1.Deployment.epoch":        "bridge",
		"P.events.swell_io.v1.Catalog.all":         "bridge",
		"P.events.swell_io.v1.Baseline.baseline":   "bridge",
		"P.decisions.apps.v1.Deployment.0":         "matcher",
		"P.lease.bridge":                           "bridge",
		"P.lease.matcher":                          "matcher",
		"P.gap":                                    "matcher",
		"P.refusal":                                "bridge matcher",
		"P.query.0":                                "cli",
		"P.member.east":                            "cli",
		"_INBOX.P.cli.a":                           "matcher courier",
		"_INBOX.P.binder.a":                        "",
		"$JS.API.STREAM.CREATE.P_events":           services + " admin",
		"$JS.API.STREAM.PURGE.P_events":            "bridge",
		"$JS.API.STREAM.UPDATE.P_events":           "",
		"$JS.API.STREAM.UPDATE.P_decisions":        "bridge admin",
		"$JS.API.STREAM.DELETE.P_events":           "admin",
		"$JS.API.STREAM.MSG.DELETE.P_events":       "",
		"$JS.API.STREAM.MSG.GET.P_decisions":       "cli",
		"$JS.API.CONSUMER.CREATE.P_events.a":       "bridge matcher courier cli",
		"$JS.API.CONSUMER.CREATE.P_decisions.a":    "courier cli",
		"$JS.API.STREAM.INFO.another_events":       "",
		"$JS.API.CONSUMER.CREATE.another_events.a": "",
		"another.events.apps.v1.Deployment.0":      "",
	}
	for _, queue := range []string{"P_decisions.binders", "P_decisions.binders-Deployment_apps"} {
		publish["$JS.API.CONSUMER.CREATE."+queue], publish["$JS.API.CONSUMER.MSG.NEXT."+queue] = "binder", "binder"
		publish["$JS.API.CONSUMER.CREATE."+queue+".filter"], publish["$JS.API.CONSUMER.DELETE."+queue] = "", ""
	}
	subscribe := map[string]string{
		">": "", "_INBOX.>": "", "_INBOX.another.cli.>": "", "P.events.>": "", "P.decisions.>": "",
		"_INBOX.P.bridge.>": "bridge", "_INBOX.P.matcher.>": "matcher", "_INBOX.P.binder.>": "binder", "_INBOX.P.cli.>": "cli admin",
		"P.query.0": "matcher", "P.gap": "bridge courier", "P.lease.bridge": "bridge", "P.lease.matcher": "matcher",
		"_INBOX.P.courier.>": "courier", "P.lease.courier": "courier", "P.refusal": "bridge matcher",
		"P.agent.*.*.up": "courier", "P.member.*": "courier",
	}

	prefixed := strings.NewReplacer("P.", prefix+".", "P_", prefix+"_")
	for user := range strings.FieldsSeq(services + " cli admin") {
		conn, err := nats.Connect(r.natsURL(user), nats.RootCAs(ca), nats.Timeout(rig.Patience), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
		rig.Must(r.t, err)
		defer conn.Close()
		check := func(verb string, subjects map[string]string, try func(string) error) {
			for subject, allowed := range subjects {
				if subject = prefixed.Replace(subject); strings.Contains(allowed, user) {
					continue
				}
				// NATS sends its refusal before it answers the flush.
				rig.Must(r.t, errors.Join(try(subject), conn.FlushTimeout(rig.Patience)))
				if err := conn.LastError(); !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), verb+` to "`+subject+`"`) {
					r.t.Errorf("%s to %s was not refused to %s", verb, subject, user)
				}
			}
		}
		check("Publish", publish, func(subject string) error { return conn.Publish(subject, nil) })
		check("Subscription", subscribe, func(subject string) error { _, err := conn.SubscribeSync(subject); return err })
	}
}
