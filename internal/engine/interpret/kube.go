package interpret

import (
	"encoding/json"

	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/swell-io/swell/internal/engine/interpret/sandbox"
	"github.com/swell-io/swell/internal/model/api"
)

// kube is the library that rules get from require("kube").
type kube struct{ priorityClass bool }

func (k kube) functions() []sandbox.Function {
	return []sandbox.Function{
		{Name: "accuratePodRequirements", Run: k.accuratePodRequirements},
		{Name: "getPodDependencies", Run: getPodDependencies},
		{Name: "getResourceQuantity", Run: getResourceQuantity},
		{Name: "resourceAdd", Run: resourceAdd},
	}
}

func (k kube) accuratePodRequirements(l *lua.LState) int {
	requirements := podArgument[podDemand](l).requirements()
	if requirements != nil && !k.priorityClass {
		requirements.PriorityClassName = ""
	}
	return pushValue(l, requirements)
}

// getPodDependencies gives an empty list where Karmada gives nil, which GetDependencies may not return.
func getPodDependencies(l *lua.LState) int {
	namespace := "default"
	if l.Get(2) != lua.LNil {
		namespace = l.CheckString(2)
	}
	if len(namespace) > maxNamespaceSize {
		l.ArgError(2, "too long for a namespace")
	}
	return pushValue(l, append([]api.Dependency{}, podArgument[podReferences](l).dependencies(namespace)...))
}

const maxNamespaceSize = 63

func getResourceQuantity(l *lua.LState) int {
	q := quantityArgument(l, 1)
	if q.Sign() < 0 {
		l.ArgError(1, "the quantity is negative")
	}
	l.Push(lua.LNumber(q.AsApproximateFloat64()))
	return 1
}

func resourceAdd(l *lua.LState) int {
	var sum resource.Quantity
	for n := 1; n <= l.GetTop(); n++ {
		sum.Add(quantityArgument(l, n))
	}
	l.Push(lua.LString(sum.String()))
	return 1
}

// podArgument reads the spec of the pod template in the first argument.
func podArgument[Pod any](l *lua.LState) *Pod {
	var t template[Pod]
	if err := readTable(l, 1, &t); err != nil {
		l.ArgError(1, "not a pod template: "+err.Error())
	}
	return &t.Spec
}

// quantityArgument reads nil as zero. It takes a number too, as YAML's `cpu: 2` is one.
func quantityArgument(l *lua.LState, n int) resource.Quantity {
	if l.Get(n) == lua.LNil {
		return resource.Quantity{}
	}
	q, err := parseQuantity(l.CheckString(n))
	if err != nil {
		l.ArgError(n, err.Error())
	}
	return q
}

func pushValue[T any](l *lua.LState, v T) int {
	doc, err := json.Marshal(v)
	if err != nil {
		l.RaiseError("%v", err)
	}
	return sandbox.PushJSON(l, doc)
}
