package copies

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/event"
)

const healthCheckPort = "spec.healthCheckNodePort"

// Unbind frees a Service from what the hub allocated, over have, which may be nil. The member chooses the IP families.
// A node port that is in use stays. A new one is the hub's, and a new cluster IP the user's, unless that is refused.
func (d *Draft) Unbind(allocated *event.Allocated, have *Object) {
	if allocated == nil {
		return
	}
	var live gjson.Result
	if have != nil {
		live = gjson.GetBytes(have.Raw, "spec")
	}
	sameFamily := func(f gjson.Result, name string) bool { return f.Str == name }
	if slices.EqualFunc(d.get("spec.ipFamilies").Array(), allocated.GetIpFamilies(), sameFamily) {
		d.delete("spec.ipFamilies")
	}
	if d.get("spec.ipFamilyPolicy").Str == allocated.GetIpFamilyPolicy() {
		d.delete("spec.ipFamilyPolicy")
	}
	if ips := allocated.GetWrittenClusterIps(); have == nil && len(ips) > 0 && !d.get("spec.clusterIP").Exists() {
		for _, ip := range ips {
			d.set("spec.clusterIPs.-1", fmt.Sprintf("%q", ip))
		}
		d.set("spec.clusterIP", d.get("spec.clusterIPs.0").Raw)
		d.preferred = append(d.preferred, "spec.clusterIP", "spec.clusterIPs")
	}

	unbindPort := func(path string, inUse gjson.Result) {
		switch {
		case !slices.Contains(allocated.GetNodePorts(), int32(d.get(path).Int())):
		case inUse.Exists():
			d.set(path, inUse.Raw)
		default:
			d.preferred = append(d.preferred, path)
		}
	}
	unbindPort(healthCheckPort, live.Get("healthCheckNodePort"))
	ports := d.get("spec.ports").Array()
	for i, theirs := range pairPorts(ports, live.Get("ports").Array()) {
		unbindPort(fmt.Sprintf("spec.ports.%d.nodePort", i), theirs.Get("nodePort"))
	}
}

// pairPorts returns the member's port for each wanted one: that of the same name, or else of the same number.
func pairPorts(wanted, live []gjson.Result) []gjson.Result {
	pairs := make([]gjson.Result, len(wanted))
	for _, identity := range []string{"name", "[port,protocol]"} {
		for i, port := range wanted {
			same := func(theirs gjson.Result) bool { return theirs.Get(identity).String() == port.Get(identity).String() }
			if at := slices.IndexFunc(live, same); at >= 0 && !pairs[i].Exists() {
				pairs[i] = live[at]
				live = slices.Delete(live, at, at+1)
			}
		}
	}
	return pairs
}

// LetMemberAllocate leaves to the member what the draft merely preferred, among some fields that the member has refused.
// They are written as the API server does. It reports whether that changes the draft.
func (d *Draft) LetMemberAllocate(refused []string) bool {
	before := len(d.preferred)
	drop := func(matches func(path string) bool) {
		d.preferred = slices.DeleteFunc(d.preferred, func(path string) bool {
			if matches(path) {
				d.delete(path)
			}
			return matches(path)
		})
	}
	for _, field := range refused {
		drop(func(path string) bool { return dotted(field) == path || isAddress(field) && isAddress(path) })
	}
	// A port that collides with another of the same Service may be blamed on that one.
	if len(d.preferred) == before && slices.ContainsFunc(refused, isNodePort) {
		drop(isNodePort)
	}
	return len(d.preferred) < before
}

// dotted turns spec.ports[0].nodePort into spec.ports.0.nodePort.
var dotted = strings.NewReplacer("[", ".", "]", "").Replace

func isAddress(path string) bool { return strings.HasPrefix(path, "spec.clusterIP") }

func isNodePort(path string) bool { return strings.HasSuffix(path, ".nodePort") }
