package deploy

import (
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/swell-io/swell/integration/rig"
	"github.com/swell-io/swell/internal/testing/testhub"
)

// A pod runs as a process. Only its paths, its ports and the cluster's DNS names are replaced.
type pod struct {
	*corev1.Pod
	*rig.Process
	container corev1.Container
	// quietFrom is where in its output checkQuiet begins.
	quietFrom int
}

func (p *pod) host() string { return p.Name + "." + p.Spec.Subdomain }

// run starts the release's pods, and waits until their probes pass.
func (r *release) run() {
	r.t.Helper()
	r.launch()
	r.awaitProbes(r.pods...)
}

func (r *release) launch() {
	r.t.Helper()
	r.pods = r.schedule()
	rig.Program(r.t, "swell") // Built first, so that no port stays free for long.
	for _, p := range r.pods {
		for _, port := range p.container.Ports {
			r.addresses[r.dnsName(p.host(), port.ContainerPort)] = r.freeAddress()
		}
	}
	r.route()
	for _, p := range r.pods {
		r.start(p)
	}
}

// route has each Service with a cluster IP lead to the first pod that it selects.
func (r *release) route() {
	r.t.Helper()
	services, err := r.admin.CoreV1().Services(r.namespace).List(r.t.Context(), metav1.ListOptions{})
	rig.Must(r.t, err)
	for _, s := range services.Items {
		i := slices.IndexFunc(r.pods, func(p *pod) bool { return r.selects(&metav1.LabelSelector{MatchLabels: s.Spec.Selector}, p.Pod) })
		if i >= 0 && s.Spec.ClusterIP != corev1.ClusterIPNone {
			port := s.Spec.Ports[0]
			r.addresses[r.dnsName(s.Name, port.Port)] = r.address(r.pods[i].host(), port.TargetPort.IntVal)
		}
	}
}

func (r *release) awaitProbes(pods ...*pod) {
	r.t.Helper()
	for _, p := range pods {
		for _, probe := range []*corev1.Probe{p.container.StartupProbe, p.container.LivenessProbe, p.container.ReadinessProbe} {
			if probe == nil {
				continue
			}
			rig.Eventually(r.t, func() error {
				r.tend()
				_, err := r.get(p, strings.ToLower(string(probe.HTTPGet.Scheme)), probe.HTTPGet.Port.StrVal, probe.HTTPGet.Path)
				return err
			})
		}
	}
}

// tend starts the hub's controllers again, which give up if the hub is long in coming. No other pod may end.
func (r *release) tend() {
	r.t.Helper()
	for _, p := range r.pods {
		switch {
		case p.Alive():
		case p.container.Name == "kube-controller-manager":
			p.Process = p.Again()
		default:
			r.t.Fatalf("%s has ended", p.Name)
		}
	}
}

// freeAddress never gives one twice, though nothing listens on any until the pods start.
func (r *release) freeAddress() string {
	for {
		if address := rig.FreeAddress(r.t); !slices.Contains(slices.Collect(maps.Values(r.addresses)), address) {
			return address
		}
	}
}

func (r *release) dnsName(host string, port int32) string {
	return fmt.Sprintf("%s.%s.svc:%d", host, r.namespace, port)
}

func (r *release) address(host string, port int32) string { return r.addresses[r.dnsName(host, port)] }

// prober checks no certificate, as a kubelet does not.
var prober = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}

// get requests a path at a pod's named port.
func (r *release) get(p *pod, scheme, port, path string) (string, error) {
	r.t.Helper()
	i := slices.IndexFunc(p.container.Ports, func(c corev1.ContainerPort) bool { return c.Name == port })
	if i < 0 {
		r.t.Fatalf("%s has no port %q", p.Name, port)
	}
	request, err := http.NewRequestWithContext(r.t.Context(), http.MethodGet, scheme+"://"+r.address(p.host(), p.container.Ports[i].ContainerPort)+path, nil)
	rig.Must(r.t, err)
	response, err := prober.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s%s: %s: %s", p.Name, path, response.Status, body)
	}
	return string(body), err
}

var notLoopback = regexp.MustCompile(`\.svc\b|0\.0\.0\.0|=:\d`)

func (r *release) start(p *pod) {
	r.t.Helper()
	var pairs []string
	for name, address := range r.addresses {
		pairs = append(pairs, name, address)
	}
	for _, port := range p.container.Ports {
		n, address := port.ContainerPort, r.address(p.host(), port.ContainerPort)
		pairs = append(pairs, fmt.Sprint("0.0.0.0:", n), address, fmt.Sprint("=:", n), "="+address)
		_, number, _ := strings.Cut(address, ":")
		pairs = append(pairs, "--bind-address=0.0.0.0", "--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", n), "--secure-port="+number)
	}
	folders := map[string]string{}
	for _, mount := range p.container.VolumeMounts {
		folders[mount.Name] = r.t.TempDir()
		pairs = append(pairs, mount.MountPath, folders[mount.Name])
	}
	replacer := strings.NewReplacer(pairs...)
	local := func(text string) string {
		if text = replacer.Replace(text); notLoopback.MatchString(text) {
			r.t.Fatalf("%s names an address that no pod has: %s", p.Name, text)
		}
		return text
	}
	for _, volume := range p.Spec.Volumes {
		if volume.Projected != nil && folders[volume.Name] != "" {
			r.project(volume.Projected.Sources, folders[volume.Name], local)
		}
	}

	// A kubeconfig stands in for the mounted token, whose path is fixed.
	env, dir := r.environment(p), r.t.TempDir()
	if env["KUBECONFIG"] = filepath.Join(dir, "kubeconfig"); *p.Spec.AutomountServiceAccountToken {
		write(r.t, dir, "kubeconfig", r.kubeconfig(p.Spec.ServiceAccountName))
	}
	for name, value := range env {
		r.t.Setenv(name, local(value))
		defer r.t.Setenv(name, "")
	}
	var args []string
	for _, arg := range p.container.Args {
		args = append(args, local(expand(arg, env)))
	}
	switch command := p.container.Command; {
	case p.container.Name == "nats":
		rig.Must(r.t, rig.Want("NATS's flag", args[0], "--config"))
		p.Process = rig.Start(r.t, "natsd", args[1:]...)
	case path.IsAbs(command[0]):
		p.Process = rig.Start(r.t, path.Base(command[0]), args...)
	default:
		program, err := testhub.Binary(command[0])
		rig.Must(r.t, err)
		p.Process = rig.Shell(r.t, command[0], "'"+strings.Join(append([]string{program}, args...), "' '")+"'")
	}
}

func (r *release) project(sources []corev1.VolumeProjection, dir string, local func(string) string) {
	r.t.Helper()
	for _, source := range sources {
		if source.ConfigMap != nil {
			files, err := r.admin.CoreV1().ConfigMaps(r.namespace).Get(r.t.Context(), source.ConfigMap.Name, metav1.GetOptions{})
			rig.Must(r.t, err)
			for name, text := range files.Data {
				write(r.t, dir, name, local(text))
			}
			continue
		}
		for key, text := range r.secret(source.Secret.Name) {
			if source.Secret.Items == nil {
				write(r.t, dir, key, text)
			}
			for _, item := range source.Secret.Items {
				if item.Key == key {
					write(r.t, dir, item.Path, local(text))
				}
			}
		}
	}
}

func expand(text string, env map[string]string) string {
	for name, value := range env {
		text = strings.ReplaceAll(text, "$("+name+")", value)
	}
	return text
}

// environment expands $(NAME) from the variables before it, as Kubernetes does.
func (r *release) environment(p *pod) map[string]string {
	r.t.Helper()
	env := map[string]string{}
	for _, v := range p.container.Env {
		switch from := v.ValueFrom; {
		case from == nil:
			v.Value = expand(v.Value, env)
		case from.SecretKeyRef != nil:
			v.Value = r.secret(from.SecretKeyRef.Name)[from.SecretKeyRef.Key]
		case from.FieldRef.FieldPath == "status.podIP":
			v.Value = "127.0.0.1"
		default:
			rig.Must(r.t, rig.Want(v.Name+"'s field", from.FieldRef.FieldPath, "metadata.name"))
			v.Value = p.Name
		}
		env[v.Name] = v.Value
	}
	return env
}
