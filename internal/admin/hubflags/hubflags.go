// Package hubflags lists the flags of kube-apiserver and kube-controller-manager that keep a hub from acting on its
// templates. The list is a file of the chart, since Helm can read no other.
package hubflags

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/swell-io/swell/deployments"
)

// A Plugin is an admission plugin that Kubernetes enables by default, and that a hub should not run.
type Plugin struct {
	Name string `json:"name"`
	// Effect says what the plugin does at a hub, in words that can follow its name.
	Effect string `json:"effect"`
}

type list struct {
	Plugins     []Plugin          `json:"admissionPlugins"`
	APIServer   map[string]string `json:"apiServer"`
	Controllers []string          `json:"controllers"`
}

var read = sync.OnceValue(func() (l list) {
	if err := yaml.UnmarshalStrict(deployments.HubFlags, &l); err != nil {
		panic("the embedded hub-flags.yaml is invalid: " + err.Error())
	}
	return l
})

// DisablePlugins is the name of the flag that lists the plugins.
const DisablePlugins = "disable-admission-plugins"

// Plugins returns the admission plugins to disable.
func Plugins() []Plugin { return slices.Clone(read().Plugins) }

// APIServer returns the values of kube-apiserver's flags, by their names without dashes. The admission plugins in keep
// stay enabled.
func APIServer(keep ...string) map[string]string {
	var disabled []string
	for _, plugin := range read().Plugins {
		if !slices.Contains(keep, plugin.Name) {
			disabled = append(disabled, plugin.Name)
		}
	}
	flags := maps.Clone(read().APIServer)
	flags[DisablePlugins] = strings.Join(disabled, ",")
	return flags
}

// Flag returns one of kube-apiserver's flags as it is typed.
func Flag(name string) string { return "--" + name + "=" + APIServer()[name] }

// Controllers returns kube-controller-manager's flag as it is typed, with any further controllers.
func Controllers(more ...string) string {
	return "--controllers=" + strings.Join(slices.Concat(read().Controllers, more), ",")
}
