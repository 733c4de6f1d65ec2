package interpret

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/swell-io/swell/internal/model/api"
)

const widget = `{size: 3, cpu: 250m, template: {metadata: {}, spec: {priorityClassName: high, nodeSelector: {}, tolerations: [],
  containers: [{resources: {limits: {cpu: 2}}, envFrom: [{secretRef: {name: key}}]}]}}}`

func rule(op api.Operation, body string) string {
	return fmt.Sprintf(`local kube = require("kube") function %s(o) %s end`, entryPoints[op].function, body)
}

func TestLua(t *testing.T) {
	const secret = `{apiVersion: v1, kind: Secret, namespace: %s, name: key}`
	for op, cases := range map[api.Operation]map[string]string{
		api.InterpretReplica: {
			`return o.spec.size * 2, {resourceRequest = {cpu = o.spec.cpu}}`: `{replicas: 6, replicaRequirements: {resourceRequest: {cpu: 250m}}}`,
			`return o.spec.size / 2`:                                                          `{replicas: 1}`,
			`return 1, {}`:                                                                    `{replicas: 1, replicaRequirements: {}}`,
			`return 1, {nodeClaim = {}, other = 1}`:                                           `{replicas: 1, replicaRequirements: {}}`,
			`return 1, {ResourceRequest = {cpu = 0.5, memory = 2^30}}`:                        `{replicas: 1, replicaRequirements: {resourceRequest: {cpu: 500m, memory: "1073741824"}}}`,
			`return 1, kube.accuratePodRequirements(o.spec.template)`:                         `{replicas: 1, replicaRequirements: {resourceRequest: {cpu: "2"}}}`,
			`return 1, kube.accuratePodRequirements({})`:                                      `{replicas: 1}`,
			`return kube.getResourceQuantity("1Ki") + kube.getResourceQuantity(nil)`:          `{replicas: 1024}`,
			`return 1, {resourceRequest = {cpu = kube.resourceAdd(o.spec.cpu, nil, "1", 2)}}`: `{replicas: 1, replicaRequirements: {resourceRequest: {cpu: 3250m}}}`,
		},
		api.InterpretComponent: {
			`return nil`: `{}`,
			`return {}`:  `{}`,
			`return {{name = "a", replicas = 2, replicaRequirements = {priorityClassName = "own"}}, {name = "b", replicaRequirements = {}}}`: `{components: [
			  {name: a, replicas: 2, replicaRequirements: {priorityClassName: own}}, {name: b, replicas: 0}]}`,
		},
		api.InterpretDependency: {
			`return {}`: `{}`,
			`return kube.getPodDependencies({}, "ns")`:                                    `{}`,
			`return kube.getPodDependencies(o.spec.template, o.metadata.namespace)`:       `{dependencies: [` + fmt.Sprintf(secret, "ns") + `]}`,
			`local d = kube.getPodDependencies(o.spec.template, nil) return {d[1], d[1]}`: `{dependencies: [` + fmt.Sprintf(secret, "default") + `]}`,
			`local function by(v) return {apiVersion = "v1", kind = "Secret", labelSelector = {matchLabels = {a = v}}} end return {by("b"), by("c"), by("b")}`: `{dependencies: [
			  {apiVersion: v1, kind: Secret, labelSelector: {matchLabels: {a: b}}}, {apiVersion: v1, kind: Secret, labelSelector: {matchLabels: {a: c}}}]}`,
		},
	} {
		for body, want := range cases {
			t.Run(body, func(t *testing.T) {
				got, err := Lua(op, rule(op, body))(withSpec(t, widget))
				wantResult(t, got, err, want)
			})
		}
	}
}

func TestLuaWithPriorityClass(t *testing.T) {
	source := rule(api.InterpretReplica, `return 1, kube.accuratePodRequirements(o.spec.template)`)
	got, err := LuaWithPriorityClass(api.InterpretReplica, source)(withSpec(t, widget))
	wantResult(t, got, err, `{replicas: 1, replicaRequirements: {resourceRequest: {cpu: "2"}, priorityClassName: high}}`)
}

func TestLuaFailures(t *testing.T) {
	for op, cases := range map[api.Operation]map[string]string{
		api.InterpretReplica: {
			`return (`:               "syntax error",
			`end GetReplicas = 1 do`: "the script defines no function GetReplicas",
			`return "3"`:             "the result of GetReplicas: want a number of replicas, got string",
			`return`:                 "want a number of replicas, got nil",
			`return -1`:              "is -1, which is negative",
			`return 2^31`:            "out of range",
			`return 0/0`:             "out of range",
			`return 1, true`:         "want a table, got boolean",
			`return 1, {resourceRequest = {cpu = "lots"}}`:         `/resourceRequest/cpu: "lots" is not a quantity`,
			`return 1, {resourceRequest = {cpu = "1e-999999999"}}`: "is not a quantity",
			`return 1, {nodeClaim = {tolerations = "all"}}`:        "/nodeClaim/tolerations must be a list",
			`return kube.resourceAdd("1e999999999", "1")`:          "is not a quantity",
			`return kube.getResourceQuantity("-1")`:                "the quantity is negative",
			`return kube.accuratePodRequirements({spec = 1})`:      "not a pod template: /spec must be a map",
			`return kube.accuratePodRequirements(nil)`:             "want a table, got nil",
			`while true do end`:                                    "more than 1000000 steps",
		},
		api.InterpretComponent: {
			`return {name = "a"}`:                   "the value must be a list",
			`return {{name = "a", replicas = 1.5}}`: "/0/replicas must be a whole number",
			`return {{name = "a", replicas = -1}}`:  "component 1 has -1 replicas",
		},
		api.InterpretDependency: {
			`return nil`:                                                   "want a table, got nil",
			`return {{kind = "A", name = "a"}}`:                            "dependency 1 has no apiVersion",
			`return {{apiVersion = "v1", name = "a"}}`:                     "dependency 1 has no kind",
			`return {{apiVersion = "v1", kind = "A", labelSelector = {}}}`: "neither a name nor a labelSelector",
			`return {{apiVersion = "v1", kind = "A", labelSelector = {matchLabels = {b = "b b", a = "a a", c = "c c"}}}}`: `an invalid labelSelector.matchLabels: Invalid value: "a a"`,
		},
	} {
		for body, want := range cases {
			if _, err := Lua(op, rule(op, body))(withSpec(t, widget)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s\n got %v\nwant %s", body, err, want)
			}
		}
	}
}

func TestLuaFailsOneObjectOnly(t *testing.T) {
	run := Lua(api.InterpretReplica, rule(api.InterpretReplica, `while o.spec.size == 0 do end return o.spec.size`))
	var wg sync.WaitGroup
	for size := range int32(8) {
		object := withSpec(t, fmt.Sprintf("{size: %d}", size))
		wg.Go(func() {
			if got, err := run(object); got.Replicas != size || (err != nil) != (size == 0) {
				t.Errorf("size %d: got %d, %v", size, got.Replicas, err)
			}
		})
	}
	wg.Wait()
}
