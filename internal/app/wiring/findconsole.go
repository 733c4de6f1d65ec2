package wiring

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/swell-io/swell/internal/app/settings"
	"github.com/swell-io/swell/internal/infra/hubauth"
	"github.com/swell-io/swell/internal/infra/kube"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/query/httpapi"
)

// lookUpTime is how long the hub gets to say where its console is.
const lookUpTime = 5 * time.Second

// ErrNoConsole says that the hub names no console.
var ErrNoConsole = errors.New("the hub names no console: " +
	"an administrator sets that up with `swell install --console-url`")

// FindConsole returns a client of the console at --server or, without that, of the one that the hub names.
// It has the kubeconfig's credentials and namespace.
func FindConsole(ctx context.Context, s *settings.Settings) (*httpapi.Client, error) {
	config, err := kube.LoadConfig(s.Kubeconfig, s.Context)
	if err != nil {
		return nil, err
	}
	address, authority := s.Server.URL, []byte(nil)
	if address == "" {
		if address, authority, err = lookUpConsole(ctx, config); err != nil {
			return nil, err
		}
	}
	if s.Server.CA != "" {
		if authority, err = os.ReadFile(s.Server.CA); err != nil {
			return nil, fmt.Errorf("--server-ca: %w", err)
		}
	}
	client, err := hubauth.Client(config, address, authority)
	if err != nil {
		return nil, err
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = s.Kubeconfig
	namespace, _, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules,
		&clientcmd.ConfigOverrides{CurrentContext: s.Context}).Namespace()
	return &httpapi.Client{URL: address, HTTP: client, Namespace: namespace}, err
}

// lookUpConsole returns a nil authority if the hub names none.
func lookUpConsole(ctx context.Context, config *rest.Config) (address string, authority []byte, _ error) {
	// A login program may wait for its user, so only the connection has a limit.
	config = rest.CopyConfig(config)
	config.Dial = (&net.Dialer{Timeout: lookUpTime}).DialContext
	hub, err := kube.New(config, kube.Limits{})
	if err != nil {
		return "", nil, err
	}
	configMaps := &object.Ref{Version: "v1", Kind: "ConfigMap", Resource: "configmaps"}
	raw, err := hub.Get(ctx, configMaps.At(api.ConsoleLocation.Namespace, api.ConsoleLocation.Name))
	// The Role that lets every user read the ConfigMap is made with it.
	if errors.Is(err, kube.ErrAbsent) || apierrors.IsForbidden(err) {
		return "", nil, ErrNoConsole
	} else if err != nil {
		return "", nil, fmt.Errorf("the hub does not say where its console is: %w", err)
	}
	data := gjson.GetBytes(raw, "data").Map()
	if text := data[api.ConsoleCAKey].Str; text != "" {
		authority = []byte(text)
	}
	return data[api.ConsoleURLKey].Str, authority, nil
}
