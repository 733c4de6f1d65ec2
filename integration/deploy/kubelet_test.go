package deploy

import (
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
)

// A pod runs as a process. Only its paths, its ports and the cluster's DNS names are replaced.
type pod struct {
	*corev1.Pod
	*rig.Process
	container corev1.Container
}

func (p *pod) host() string { return p.Name + "." + p.Spec.Subdomain }

// run starts the release's pods, and waits until their probes pass.
func (r *release) run() {
	r.t.Helper()
	r.pods = r.schedule()
	rig.Program(r.t, "swell") // Built first, so that no port stays free for long.
	for _, p := range r.pods {
		for _, port := range p.container.Ports {
			r.addresses[r.dnsName(p.host(), port.ContainerPort)] = r.freeAddress()
		}
	}
	for _, p := range r.pods {
		r.start(p)
	}
	for _, p := range r.pods {
		for _, probe := range []*corev1.Probe{p.container.StartupProbe, p.container.LivenessProbe, p.container.ReadinessProbe} {
			if probe == nil {
				continue
			}
			rig.Eventually(r.t, func() error {
				if i := slices.IndexFunc(r.pods, func(p *pod) bool { return !p.Alive() }); i >= 0 {
					r.t.Fatalf("%s has ended", r.pods[i].Name)
				}
				_, err := r.get(p, probe.HTTPGet.Port.StrVal, probe.HTTPGet.Path)
				return err
			})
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

// get requests a path at a pod's named port.
func (r *release) get(p *pod, port, path string) (string, error) {
	r.t.Helper()
	i := slices.IndexFunc(p.container.Ports, func(c corev1.ContainerPort) bool { return c.Name == port })
	if i < 0 {
		r.t.Fatalf("%s has no port %q", p.Name, port)
	}
	request, err := http.NewRequestWithContext(r.t.Context(), http.MethodGet, "http://"+r.address(p.host(), p.container.Ports[i].ContainerPort)+path, nil)
	rig.Must(r.t, err)
	response, err := http.DefaultClient.Do(request)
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
		if volume.Projected != nil {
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
		args = append(args, local(arg))
	}
	if p.container.Name == "nats" {
		rig.Must(r.t, rig.Want("NATS's flag", args[0], "--config"))
		p.Process = rig.Start(r.t, "natsd", args[1:]...)
	} else {
		p.Process = rig.Start(r.t, path.Base(p.container.Command[0]), args...)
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
					write(r.t, dir, item.Path, text)
				}
			}
		}
	}
}

// environment expands $(NAME) from the variables before it, as Kubernetes does.
func (r *release) environment(p *pod) map[string]string {
	r.t.Helper()
	env := map[string]string{}
	for _, v := range p.container.Env {
		switch from := v.ValueFrom; {
		case from == nil:
			for name, value := range env {
				v.Value = strings.ReplaceAll(v.Value, "$("+name+")", value)
			}
		case from.SecretKeyRef != nil:
			v.Value = r.secret(from.SecretKeyRef.Name)[from.SecretKeyRef.Key]
		default:
			rig.Must(r.t, rig.Want(v.Name+"'s field", from.FieldRef.FieldPath, "metadata.name"))
			v.Value = p.Name
		}
		env[v.Name] = v.Value
	}
	return env
}
