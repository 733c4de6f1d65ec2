package settings

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/swell-io/swell/internal/infra/pull"
	"github.com/swell-io/swell/internal/model/object"
)

// Gateway holds the values of GatewayFlags.
type Gateway struct {
	Address, URL, CA string
	Silence          time.Duration
}

// GatewayFlags let the agents of pulled members reach a courier.
func (s *Settings) GatewayFlags(f *pflag.FlagSet) {
	g := &s.Gateway
	f.Var(checked(&g.Address, checkFixedAddress), "agent-address", "where to listen for agents, as HOST:PORT")
	f.Var(checked(&g.URL, pull.CheckURL), "agent-url",
		"what agents call, if that is not wss:// and --agent-address, as behind an ingress or a load balancer")
	f.StringVar(&g.CA, "agent-ca", "",
		"a `file` with the authority of an ingress that ends agents' TLS, unless that is a public one")
	f.Var(durationBetween(&g.Silence, time.Second, 24*time.Hour), "cluster-monitor-grace-period",
		"how long an agent may be silent before its Cluster is not ready")
}

// Agent holds the values of AgentFlags.
type Agent struct {
	JoinFile, Proxy string
	Namespaces      []string
	// KeySecret is the zero Key for the default.
	KeySecret   object.Key
	KeyLifetime time.Duration
}

// AgentFlags are swell-agent's own.
func (s *Settings) AgentFlags(f *pflag.FlagSet) {
	a := &s.Agent
	f.StringVar(&a.JoinFile, "join-file", "", "the `file` that swell join --pull wrote")
	f.StringVar(&a.Proxy, "proxy-url", "", "the `URL` of an HTTP proxy to the hub (default: HTTPS_PROXY)")
	f.Var(Namespaces(&a.Namespaces), "namespaces",
		"the only namespaces to read and write; cluster-scoped objects are then left alone (default: all)")
	f.Var(secretName(&a.KeySecret), "key-secret",
		"the member's Secret for the agent's key, as NAMESPACE/NAME (default: one in kube-system, named for the hub)")
	f.Var(durationBetween(&a.KeyLifetime, time.Second, 10*365*24*time.Hour), "key-lifetime",
		"how long the agent keeps a key before it replaces it")
}

// everyFlag defines the settings of all programs.
func everyFlag() *pflag.FlagSet {
	f, s := pflag.NewFlagSet("", pflag.ContinueOnError), New()
	s.AllFlags(f)
	s.AgentFlags(f)
	s.ServerFlags(f)
	return f
}

func checkFixedAddress(address string) error {
	port, err := strconv.ParseUint(address[strings.LastIndexByte(address, ':')+1:], 10, 16)
	if checkAddress(address) != nil || err != nil || port == 0 {
		return errors.New("want HOST:PORT or :PORT, with a port from 1 to 65535")
	}
	return nil
}

func durationBetween(d *time.Duration, least, most time.Duration) pflag.Value {
	return &value{"duration", d.String(), func(text string) (err error) {
		*d, err = time.ParseDuration(text)
		if err != nil || *d < least || *d > most {
			return fmt.Errorf("want a duration from %v to %v", least, most)
		}
		return nil
	}}
}

// Namespaces reads a list of their names.
func Namespaces(all *[]string) pflag.Value {
	return &value{kindNames, "", func(text string) error {
		_ = names(all).Set(text) // It cannot fail.
		if len(*all) == 0 {
			return errors.New("want at least one namespace")
		}
		for _, name := range *all {
			if len(validation.IsDNS1123Label(name)) > 0 {
				return fmt.Errorf("%q is no namespace's name", name)
			}
		}
		return nil
	}}
}

func secretName(key *object.Key) pflag.Value {
	return &value{"string", "", func(text string) error {
		key.Kind = object.Secret
		key.Namespace, key.Name, _ = strings.Cut(text, "/")
		if len(validation.IsDNS1123Label(key.Namespace))+len(validation.IsDNS1123Subdomain(key.Name)) > 0 {
			return errors.New("want NAMESPACE/NAME")
		}
		return nil
	}}
}
