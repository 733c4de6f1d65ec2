package membership

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// The keys of a member's Secret, beside those of a client certificate.
const (
	caKey    = "caBundle"
	tokenKey = "token"
)

// Access is all that a courier needs to reach a member, without any file or program of the local machine.
type Access struct {
	Endpoint, Proxy string
	Insecure        bool
	// Secret is the data of the Secret at the hub.
	Secret map[string][]byte
}

// A Source says where a member's Access is read from.
type Source struct {
	Kubeconfig, Context string
	// TokenFile, if set, takes the place of the kubeconfig's user.
	TokenFile string
}

// Read takes one context of a kubeconfig, and the files that it names. It runs no credential plugin.
func (s Source) Read() (Access, error) {
	cluster, user, err := s.load()
	if err != nil {
		return Access{}, fmt.Errorf("--cluster-kubeconfig: %w", err)
	}
	if s.TokenFile != "" {
		user = &clientcmdapi.AuthInfo{TokenFile: s.TokenFile}
	}
	a := Access{
		Endpoint: strings.TrimSpace(cluster.Server), Proxy: cluster.ProxyURL, Insecure: cluster.InsecureSkipTLSVerify,
		Secret: map[string][]byte{},
	}
	if a.Endpoint != "" && !strings.Contains(a.Endpoint, "://") {
		a.Endpoint = "https://" + a.Endpoint
	}
	if err := cmp.Or(checkServer(a.Endpoint), checkCluster(cluster), checkUser(user)); err != nil {
		return Access{}, fmt.Errorf("--cluster-kubeconfig: %w", err)
	}
	for _, item := range []struct {
		key, file string
		inline    []byte
	}{
		{caKey, cluster.CertificateAuthority, cluster.CertificateAuthorityData},
		{tokenKey, user.TokenFile, []byte(user.Token)},
		{corev1.TLSCertKey, user.ClientCertificate, user.ClientCertificateData},
		{corev1.TLSPrivateKeyKey, user.ClientKey, user.ClientKeyData},
	} {
		data := item.inline
		// As in kubectl, a token file wins over an inline token, and inline data wins over any other file.
		if item.file != "" && (len(data) == 0 || item.key == tokenKey) {
			data, err = os.ReadFile(item.file)
			if err != nil {
				return Access{}, fmt.Errorf("cannot read the member's %s: %w", item.key, err)
			}
		}
		if item.key == tokenKey {
			// PowerShell's > writes UTF-16. The decoder replaces what is invalid, and so cannot fail.
			data, _, _ = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
			data = bytes.TrimSpace(data)
		}
		if len(data) > 0 {
			a.Secret[item.key] = data
		} else if item.file != "" {
			return Access{}, fmt.Errorf("cannot read the member's %s: %s is empty", item.key, item.file)
		}
	}
	// A server may need no credentials, as `kubectl proxy` does, but couriers refuse a Secret without any.
	if a.Secret[tokenKey] == nil && (a.Secret[corev1.TLSCertKey] == nil || a.Secret[corev1.TLSPrivateKeyKey] == nil) {
		return Access{}, errors.New("--cluster-kubeconfig: " +
			"its user has neither a token nor a client certificate with its key: " +
			"check --cluster-context, or give --cluster-token-file")
	}
	return a, nil
}

func (s Source) load() (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo, error) {
	file, err := clientcmd.LoadFromFile(s.Kubeconfig)
	switch {
	case errors.As(err, new(*os.PathError)):
		return nil, nil, err
	case errors.As(err, new(base64.CorruptInputError)):
		return nil, nil, fmt.Errorf("in %s, certificate-authority-data, "+
			"client-certificate-data or client-key-data is damaged: %w", s.Kubeconfig, err)
	case err != nil:
		return nil, nil, fmt.Errorf("%s is not a kubeconfig: %w", s.Kubeconfig, err)
	}
	if err := clientcmd.ResolveLocalPaths(file); err != nil {
		return nil, nil, err
	}
	names := slices.Sorted(maps.Keys(file.Contexts))
	name := cmp.Or(s.Context, file.CurrentContext)
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	context := file.Contexts[name]
	switch {
	case len(names) == 0:
		return nil, nil, fmt.Errorf("%s has no context", s.Kubeconfig)
	case name == "":
		return nil, nil, fmt.Errorf("it has no current context: give --cluster-context one of %q", names)
	case context == nil:
		return nil, nil, fmt.Errorf("it has no context %q: give --cluster-context one of %q", name, names)
	case file.Clusters[context.Cluster] == nil:
		return nil, nil, fmt.Errorf("it has no cluster %q, which context %q names, but only %q", context.Cluster, name,
			slices.Sorted(maps.Keys(file.Clusters)))
	case context.AuthInfo != "" && file.AuthInfos[context.AuthInfo] == nil && s.TokenFile == "":
		return nil, nil, fmt.Errorf("it has no user %q, which context %q names, but only %q", context.AuthInfo, name,
			slices.Sorted(maps.Keys(file.AuthInfos)))
	}
	return file.Clusters[context.Cluster], cmp.Or(file.AuthInfos[context.AuthInfo], &clientcmdapi.AuthInfo{}), nil
}

// checkURL does not quote the URL, which may hold a password.
func checkURL(field, text string) error {
	switch u, err := url.Parse(text); {
	case err != nil || u.Host == "":
		return fmt.Errorf("its %s is not a URL", field)
	case u.User != nil || u.RawQuery != "":
		return fmt.Errorf("its %s holds a user, a password or a query, and would be stored in clear: give one without",
			field)
	}
	return nil
}

func checkServer(text string) error {
	if err := checkURL("server", text); err != nil || strings.HasPrefix(strings.ToLower(text), "https://") {
		return err
	}
	return fmt.Errorf("its server %s is not https, so the credentials and every Secret would travel in clear", text)
}

func checkCluster(c *clientcmdapi.Cluster) error {
	switch {
	case c.TLSServerName != "":
		return fmt.Errorf("a Cluster has no tls-server-name: "+
			"take it out, and give a server that the member's certificate names, such as %s", c.TLSServerName)
	case c.ProxyURL != "":
		return checkURL("proxy-url", c.ProxyURL)
	}
	return nil
}

func checkUser(u *clientcmdapi.AuthInfo) error {
	var how string
	switch {
	case u.Exec != nil:
		how = "runs the program " + u.Exec.Command
	case u.AuthProvider != nil:
		how = "uses the auth provider " + u.AuthProvider.Name
	case u.Username != "" || u.Password != "":
		how = "has a password"
	case u.Impersonate != "":
		how = "acts as another user"
	default:
		return nil
	}
	return fmt.Errorf("its user %s, and a courier needs a token or a client certificate: "+
		"make a service account in the member as `swell join --help` shows, "+
		"and give its token in --cluster-token-file", how)
}

// Config holds only what is stored, so that what works for the command works for a courier.
func (a Access) Config() *rest.Config {
	config := &rest.Config{Host: a.Endpoint, BearerToken: string(a.Secret[tokenKey])}
	config.TLSClientConfig = rest.TLSClientConfig{
		Insecure: a.Insecure, CAData: a.Secret[caKey],
		CertData: a.Secret[corev1.TLSCertKey], KeyData: a.Secret[corev1.TLSPrivateKeyKey],
	}
	if proxy, err := url.Parse(a.Proxy); err == nil && a.Proxy != "" {
		config.Proxy = http.ProxyURL(proxy)
	}
	return config
}
