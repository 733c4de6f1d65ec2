package query_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/swell-io/swell/internal/infra/broker"
	"github.com/swell-io/swell/internal/infra/lease"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/export"
	"github.com/swell-io/swell/internal/query/history"
	"github.com/swell-io/swell/internal/query/inspect"
	"github.com/swell-io/swell/internal/query/manifest"
	"github.com/swell-io/swell/internal/service/matcher"
	"github.com/swell-io/swell/internal/testing/logtest"
)

func require(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type authorizerFunc func(query.Access) (bool, error)

func (f authorizerFunc) Authorize(_ context.Context, a query.Access) (bool, error) { return f(a) }

// tenant may read namespace mine, the cluster policies and the clusters.
var tenant = authorizerFunc(func(a query.Access) (bool, error) {
	shared := a.Kind == api.ClusterPropagationPolicy || a.Kind == api.Cluster
	return a.Verb == query.Discover || a.Namespace == "mine" || shared, nil
})

// foreign is the other namespace. Its name sorts first, so that it would use up a limit.
const foreign = "foreign"

func configMap(namespace, name string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s}}`, namespace, name)
}

func clusterPolicy(priority int) string {
	return fmt.Sprintf(`{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: all},
		spec: {priority: %d, resourceSelectors: [{apiVersion: v1, kind: ConfigMap}]}}`, priority)
}

// twoTenants has a cluster policy that claims ConfigMaps in both namespaces. Secret mine/token is unclaimed,
// and a policy in the foreign namespace nearly selects it.
func twoTenants(t *testing.T) *logtest.Hub {
	t.Helper()
	h := logtest.New(t)
	h.Deliver()
	h.Join("east", "{}")
	for _, name := range []string{"mine", foreign} {
		h.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: ` + name + `}}`)
	}
	h.Apply(clusterPolicy(0))
	h.Apply(configMap("mine", "settings"))
	for _, name := range []string{"one", "two", "three"} {
		h.Apply(configMap(foreign, name))
	}
	h.Apply(`{apiVersion: v1, kind: Secret, metadata: {namespace: mine, name: token}}`)
	h.Apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: PropagationPolicy, metadata: {namespace: foreign, name: p},
		spec: {resourceSelectors: [{apiVersion: v1, kind: Secret, name: token}]}}`)
	h.Settle()
	return h
}

// A source makes services on one log.
type source func(query.Authorizer) *query.Service

func exported(t *testing.T, h *logtest.Hub) source {
	t.Helper()
	f, err := export.Open(h.Export(1))
	require(t, err)
	t.Cleanup(func() { require(t, f.Close()) })
	return func(a query.Authorizer) *query.Service { return query.ForExport(f, a) }
}

// live runs a real matcher on the hub's log.
func live(t *testing.T, h *logtest.Hub) source {
	t.Helper()
	dir := t.TempDir()
	log := h.Publish(dir)
	address, err := broker.Local(dir)
	require(t, err)
	conn, err := broker.Dial(address, "test")
	require(t, err)
	m := matcher.New(log, lease.New(conn, log.LeaseSubject("matcher"), true), matcher.Config{
		Dir: filepath.Join(dir, "index"), Partitions: log.Partitions(), Parallel: 1, Window: 64, CacheMiB: 32,
	})
	stopped := make(chan error, 1)
	go func() { stopped <- m.Run(t.Context()) }()
	t.Cleanup(func() {
		<-stopped
		conn.Close()
	})
	deadline := time.Now().Add(time.Minute)
	for m.Unready() != "" || m.Total().Lag > 0 {
		if time.Now().After(deadline) {
			t.Fatalf("the matcher did not catch up: %s", m.Unready())
		}
		time.Sleep(5 * time.Millisecond)
	}
	return func(a query.Authorizer) *query.Service { return query.ForEngine(log, a) }
}

// A question calls one method, and returns its answer as JSON.
type question func(*query.Service) (string, error)

func ask[R, A any](t *testing.T, method func(*query.Service, context.Context, R) (A, error), request R) question {
	t.Helper()
	return func(s *query.Service) (string, error) {
		answer, err := method(s, t.Context(), request)
		if err != nil {
			return "", err
		}
		text, err := json.Marshal(answer, json.Deterministic(true))
		return string(text), err
	}
}

func ref(kind, namespace, name string) query.ObjectRef {
	return query.ObjectRef{Kind: kind, Namespace: namespace, Name: name}
}

func planning(t *testing.T, yaml string, deleting bool) query.PlanRequest {
	t.Helper()
	manifests, err := manifest.Read([]string{"-"}, false, strings.NewReader("---\n"+yaml))
	require(t, err)
	return query.PlanRequest{Manifests: manifests, Delete: deleting}
}

//nolint:revive // It has the signature of a method expression.
func listItems(s *query.Service, ctx context.Context, r query.ListRequest) ([]inspect.Item, error) {
	list, err := s.List(ctx, r)
	if err != nil {
		return nil, err
	}
	return list.Items, list.Incomplete
}

// everyMethod has a question about the foreign namespace, or about everything, for each method.
func everyMethod(t *testing.T) map[string]question {
	t.Helper()
	one := ref("cm", foreign, "one")
	return map[string]question{
		"Why":      ask(t, (*query.Service).Why, query.WhyRequest{Object: one}),
		"History":  ask(t, (*query.Service).History, query.HistoryRequest{Object: one}),
		"List":     ask(t, listItems, query.ListRequest{Set: inspect.Templates, Namespace: foreign}),
		"Names":    ask(t, (*query.Service).Names, query.NamesRequest{Kind: "cm", Namespace: foreign}),
		"Status":   ask(t, (*query.Service).Status, query.StatusRequest{}),
		"Plan":     ask(t, (*query.Service).Plan, planning(t, configMap(foreign, "one"), true)),
		"Diff":     ask(t, (*query.Service).Diff, query.DiffRequest{Namespace: foreign}),
		"Verify":   ask(t, (*query.Service).Verify, query.ReplayRequest{Namespace: foreign}),
		"Overview": ask(t, (*query.Service).Overview, query.OverviewRequest{Set: inspect.Templates, Namespace: foreign}),
		"Timeline": ask(t, (*query.Service).Timeline, query.TimelineRequest{Namespace: foreign}),
		"Warnings": ask(t, (*query.Service).Warnings, query.WarningsRequest{
			Object: inspect.Name{Kind: "ConfigMap", Namespace: foreign, Name: "one"},
		}),
		"Logs": func(s *query.Service) (string, error) {
			return "", s.Logs(t.Context(), query.LogsRequest{Object: one}, func(query.LogLine) error { return nil })
		},
		"About": func(s *query.Service) (string, error) {
			about, err := s.About(t.Context(), query.AboutRequest{})
			return fmt.Sprint(err == nil && about.Fleet), err
		},
		"Namespaces": func(s *query.Service) (string, error) {
			names, err := s.Namespaces(t.Context())
			return fmt.Sprint(names), err
		},
		"Tail": func(s *query.Service) (string, error) {
			_, err := s.Tail(t.Context(), query.TailRequest{Object: &one})
			return "", err
		},
		"Replay": func(s *query.Service) (string, error) {
			_, err := s.Replay(t.Context(), query.ReplayRequest{Namespace: foreign})
			return "", err
		},
		"Export": func(s *query.Service) (string, error) {
			_, err := s.Export(t.Context(), query.ExportRequest{Namespace: foreign}, io.Discard)
			return "", err
		},
	}
}

func TestEveryMethodConsultsTheAuthorizer(t *testing.T) {
	service, questions := live(t, twoTenants(t)), everyMethod(t)
	for method := range reflect.TypeFor[*query.Service]().Methods() {
		if questions[method.Name] == nil && !strings.HasPrefix(method.Name, "With") {
			t.Errorf("add %s to everyMethod", method.Name)
		}
	}
	nobody := authorizerFunc(func(query.Access) (bool, error) { return false, nil })
	errDown := errors.New("the hub is down")
	failing := authorizerFunc(func(a query.Access) (bool, error) {
		if a.Verb == query.Discover {
			return true, nil
		}
		return true, errDown
	})
	for method, question := range questions {
		t.Run(method, func(t *testing.T) {
			_, err := question(service(query.AllowAll{}))
			require(t, err)
			if _, err := question(service(nobody)); !errors.Is(err, query.ErrForbidden) {
				t.Errorf("a caller without rights got %v", err)
			}
			if _, err := question(service(failing)); !errors.Is(err, errDown) {
				t.Errorf("with a failing authorizer: %v", err)
			}
			answer, err := question(service(tenant))
			filtered := map[string]string{"List": "[]", "Names": "[]", "Namespaces": "[mine]", "About": "false"}
			if want, ok := filtered[method]; ok {
				if answer != want || err != nil {
					t.Errorf("a tenant got %s and %v, want %s", answer, err, want)
				}
			} else if !errors.Is(err, query.ErrForbidden) {
				t.Errorf("a tenant got %s and %v, want a refusal", answer, err)
			}
		})
	}
}

func TestATenantSeesNothingOfAnotherNamespace(t *testing.T) {
	h := twoTenants(t)
	list := func(set inspect.Set) question {
		return ask(t, listItems, query.ListRequest{Set: set, AllNamespaces: true})
	}
	why := func(object query.ObjectRef, limit int) question {
		return ask(t, (*query.Service).Why, query.WhyRequest{Object: object, Limit: limit})
	}
	// An administrator's answer has both own and hidden. A tenant's has only own.
	cases := map[string]struct {
		question    question
		own, hidden string
	}{
		"templates":          {list(inspect.Templates), "settings", foreign},
		"bindings":           {list(inspect.Bindings), "settings-configmap", foreign},
		"work":               {list(inspect.Work), "settings", foreign},
		"policies":           {list(inspect.Policies), `"all"`, foreign},
		"policies' counts":   {list(inspect.Policies), `"all"`, `"holds"`},
		"clusters' counts":   {list(inspect.Clusters), "east", `"bindings":4`},
		"a cluster's counts": {why(ref("clusters", "", "east"), 0), "east", `"copies":6`},
		"a policy's count":   {why(ref("cpp", "", "all"), 0), "settings", `"holds":4`},
		"a policy's claims":  {why(ref("cpp", "", "all"), 0), "settings", foreign},
		"near misses":        {why(ref("secret", "mine", "token"), 0), "waiting", foreign},
		"namesakes":          {why(ref("cm", "mine", "one"), 0), "absent", foreign},
		"a history's hint": {
			ask(t, (*query.Service).History, query.HistoryRequest{Object: ref("cm", "mine", "one")}),
			"the log holds nothing", foreign,
		},
		"a plan": {ask(t, (*query.Service).Plan, planning(t, clusterPolicy(0), true)), "settings", foreign},
		"a plan's near misses": {
			ask(t, (*query.Service).Plan, planning(t,
				`{apiVersion: v1, kind: Secret, metadata: {namespace: mine, name: token, labels: {a: b}}}`, false)),
			"waiting", foreign,
		},
	}
	for from, service := range map[string]source{"live": live(t, h), "export": exported(t, h)} {
		for name, c := range cases {
			admin := fmt.Sprint(c.question(service(query.AllowAll{})))
			if !strings.Contains(admin, c.own) || !strings.Contains(admin, c.hidden) {
				t.Errorf("%s, %s: an administrator got %s", from, name, admin)
			}
			got := fmt.Sprint(c.question(service(tenant)))
			if !strings.Contains(got, c.own) || strings.Contains(got, c.hidden) {
				t.Errorf("%s, %s: a tenant got %s", from, name, got)
			}
		}
		limited, err := service(tenant).Why(t.Context(), query.WhyRequest{Object: ref("cpp", "", "all"), Limit: 1})
		if err != nil || len(limited.Claimed) != 1 || limited.Claimed[0].Object.Name != "settings" {
			t.Errorf("%s: hidden templates used up the limit: %+v, %v", from, limited, err)
		}
	}
}

func TestARefusalDoesNotSayWhetherAnObjectExists(t *testing.T) {
	s := exported(t, twoTenants(t))(tenant)
	for _, name := range []string{"p", "absent"} {
		_, err := s.List(t.Context(), query.ListRequest{Set: inspect.Templates, Policy: foreign + "/" + name})
		want := "forbidden: you may not get PropagationPolicy foreign/" + name
		if err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAHistoryLeavesOutObjectsThatTheCallerMayNotGet(t *testing.T) {
	h := twoTenants(t)
	h.Apply(clusterPolicy(7))
	h.Settle()
	service := exported(t, h)
	namespaceOnly := authorizerFunc(func(a query.Access) (bool, error) {
		return a.Verb == query.Discover || a.Namespace == "mine", nil
	})
	ofPolicy := func(e history.Entry) bool { return e.Object.Name == "all" }
	settings := ref("cm", "mine", "settings")
	for want, authorizer := range map[bool]query.Authorizer{true: tenant, false: namespaceOnly} {
		got, err := service(authorizer).History(t.Context(), query.HistoryRequest{Object: settings})
		require(t, err)
		if len(got.Entries) == 0 || slices.ContainsFunc(got.Entries, ofPolicy) != want {
			t.Errorf("want the cluster policy's events: %v; got %+v", want, got.Entries)
		}
	}
}

func TestWhyLeavesOutACauseThatTheCallerMayNotGet(t *testing.T) {
	h := logtest.New(t)
	h.Apply(configMap("mine", "settings"))
	h.Settle()
	h.Apply(clusterPolicy(0))
	h.Settle()
	service := exported(t, h)
	noPolicies := authorizerFunc(func(a query.Access) (bool, error) { return !api.IsPolicy(a.Kind), nil })
	for want, authorizer := range map[bool]query.Authorizer{true: tenant, false: noPolicies} {
		got, err := service(authorizer).Why(t.Context(), query.WhyRequest{Object: ref("cm", "mine", "settings")})
		require(t, err)
		if (got.Cause != nil) != want {
			t.Errorf("want a cause: %v; got %+v", want, got.Cause)
		}
	}
}

func TestAnExportHasAStatusButCannotBeFollowed(t *testing.T) {
	h := twoTenants(t)
	s := exported(t, h)(query.AllowAll{})
	status, err := s.Status(t.Context(), query.StatusRequest{})
	if err != nil || status.Events.Last != h.Position() || status.Partitions != nil {
		t.Errorf("got %+v: %v", status, err)
	}
	if _, err := s.Tail(t.Context(), query.TailRequest{}); err == nil {
		t.Error("an export was followed")
	}
}
