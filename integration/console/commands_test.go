package console

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/swell-io/swell/integration/rig"
)

func (w *world) commandsShowHealth() {
	status, output := rig.Run(w.t, "swell", "status", "--exit-code", "--data-dir", w.dir)
	rig.Must(w.t, rig.Want("the exit status", status, 1))
	w.wantText(output, "3 unhealthy, 1 stuck, 1 held", "$ swell rollout abort deployment.apps/web -n shop",
		"$ swell logs deployment.apps/mailer -n shop --cluster east --previous", "$ kubectl edit pp/gpus -n shop",
		"$ swell rollout promote deployment.apps/checkout -n shop")
	if i, j, k := strings.LastIndex(output, "UNHEALTHY "), strings.Index(output, "STUCK "), strings.Index(output, "HELD "); i > j || j > k {
		w.t.Errorf("the worst do not come first:\n%s", output)
	}
	w.wantText(w.swell("status", "-n", "shop", "--at", w.beforeRelease), "Health in namespace shop:", "healthy")

	rig.Must(w.t, rig.Want("what is held or stuck", w.swell("get", "templates", "-A", "--health", "held,stuck", "-o", "name"),
		"deployment.apps/checkout\ndeployment.apps/recommender\n"))
	why := w.swell("why", "deploy/web", "-n", "shop", "--diff")
	w.wantText(why, "Health unhealthy for", "in east: ImagePullBackOff in pod web-", `Failed to pull image "missing"`,
		`env[0].value: "EUR" → "USD"`)
	for level, want := range map[string]float64{"unhealthy": 3, "stuck": 1, "held": 1, "drifting": 0} {
		got := w.engine.Metric(`swell_matcher_objects_by_health{health="` + level + `"`)
		rig.Must(w.t, rig.Want("the metric of "+level, got, want))
	}
}

// kubeconfig writes the hub's, with another user and the namespace shop.
func (w *world) kubeconfig(user *clientcmdapi.AuthInfo) string {
	w.t.Helper()
	config, err := clientcmd.LoadFromFile(w.hub.Kubeconfig)
	rig.Must(w.t, err)
	current := config.Contexts[config.CurrentContext]
	current.Namespace, config.AuthInfos[current.AuthInfo] = "shop", user
	text, err := clientcmd.Write(*config)
	rig.Must(w.t, err)
	return w.file("kubeconfig", string(text))
}

// certificate returns that of a new user.
func (w *world) certificate(name string, groups ...string) *clientcmdapi.AuthInfo {
	w.t.Helper()
	text, err := w.hub.AddUser(name, groups...)
	rig.Must(w.t, err)
	config, err := clientcmd.Load(text)
	rig.Must(w.t, err)
	return config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo]
}

// loginProgram returns a user whose program gives this status of an ExecCredential.
func (w *world) loginProgram(status string) *clientcmdapi.AuthInfo {
	const version = "client.authentication.k8s.io/v1"
	credential := w.file("credential", `{"apiVersion":"`+version+`","kind":"ExecCredential","status":`+status+`}`)
	return &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion: version, Command: "cat", Args: []string{credential}, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
	}}
}

func (w *world) commandsUseTheKubeconfig() {
	erin := w.certificate("erin", "shop-team")
	for name, user := range map[string]*clientcmdapi.AuthInfo{
		"a token": {Token: w.tenants[0]}, "a client certificate": erin,
		"a login program's token": w.loginProgram(fmt.Sprintf(`{"token":%q}`, w.tenants[0])),
		"a login program's certificate": w.loginProgram(fmt.Sprintf(`{"clientCertificateData":%q,"clientKeyData":%q}`,
			erin.ClientCertificateData, erin.ClientKeyData)),
	} {
		status, output := rig.Run(w.t, "swell", "why", "deploy/web", "--kubeconfig", w.kubeconfig(user))
		if err := contains(output, "Deployment shop/web is", "Failed to pull image"); status != 0 || err != nil {
			w.t.Errorf("with %s: status %d: %v", name, status, err)
		}
	}

	config := w.kubeconfig(erin)
	swell := func(want int, args ...string) string {
		status, output := rig.Run(w.t, "swell", append(args, "--kubeconfig", config)...)
		if status != want || strings.Contains(output, secret) {
			w.t.Errorf("%v: got status %d, want %d and nothing secret:\n%s", args, status, want, output)
		}
		return output
	}
	w.wantText(swell(0, "status"), "Health in namespace shop: 2 unhealthy, 1 stuck, 1 held")
	w.wantText(swell(0, "get", "templates"), "deployment.apps/basket")
	w.wantText(swell(0, "logs", "deploy/mailer"), "panic: no such host")
	w.wantText(swell(0, "plan", "-f", w.file("new.yaml", rig.Deployment("", "new"))), "shop/new")
	w.wantText(swell(0, "why", "deploy/web", "--server", w.url, "--server-ca", w.ca), "Deployment shop/web is")
	w.wantText(swell(1, "why", "deploy/web", "-n", foreign), "forbidden: you may not get Deployment payroll/web")
	w.wantText(swell(1, "get", "templates", "-A"), "forbidden")
	w.wantText(swell(1, "export", "-o", filepath.Join(w.t.TempDir(), "log.zip")), "forbidden")
	w.wantText(swell(1, "why", "deploy/web", "--server", w.url), "certificate signed by unknown authority")
	w.wantText(swell(1, "why", "deploy/web", "--server", "http://swell.example.com"), "in the clear")

	w.wantText(swell(0, "why", "namespace/shop"), "Namespace shop is")
	w.wantText(swell(1, "get", "templates", "-n", foreign), "forbidden")
	// A flag outranks a variable.
	command := rig.Program(w.t, "swell") + " status --data-dir " + w.dir
	rig.Shell(w.t, "status", command, "SWELL_SERVER="+w.url).AwaitOutput("PARTITION")

	complete := func(args ...string) string {
		return rig.Swell(w.t, append([]string{"__complete", "why", "--kubeconfig", config}, args...)...)
	}
	w.wantText(complete("deploy/ba"), "deploy/basket")
	for _, output := range []string{complete("-n", foreign, "deploy/"), complete("-n", ""), complete("secret/")} {
		if strings.Contains(output, secret) || strings.Contains(output, foreign) {
			w.t.Errorf("completion gives away another's names:\n%s", output)
		}
	}

	// The right to see an object is not the right to read its logs.
	w.kubectl("create", "role", "no-logs", "-n", "shop", "--verb=get", "--resource=deployments")
	w.kubectl("create", "rolebinding", "no-logs", "-n", "shop", "--role=no-logs", "--user=frank")
	config = w.kubeconfig(w.certificate("frank"))
	rig.Eventually(w.t, func() error {
		_, output := rig.Run(w.t, "swell", "why", "deploy/web", "--kubeconfig", config)
		return contains(output, "ImagePullBackOff", "you may not list Event")
	})
	w.wantText(swell(1, "logs", "deploy/mailer"), "you may not get the log of a Pod in namespace shop")
}

var planTimes = regexp.MustCompile(`\+ spec.gracefulEvictionTasks.*|would end after \w+`)

func (w *world) commandsAgree() {
	at := w.json(w.admin, "about").Get("position").String()
	manifests := w.file("new.yaml", rig.Deployment("shop", "new")+"\n---\n"+rig.ConfigMap("shop", "new"))
	config := w.hub.Kubeconfig
	for _, args := range [][]string{
		{"why", "deploy/web", "-n", "shop", "--diff", "--at", at},
		{"why", "pp/storefront", "-n", "shop", "-o", "json", "--at", at},
		{"get", "work", "-A", "-o", "yaml", "--at", at},
		{"get", "policies", "-A", "-o", "wide", "--at", at},
		{"history", "deploy/web", "-n", "shop", "--until", at},
		{"plan", "-f", manifests, "--at", at},
		{"plan", "--lose", "west", "--at", at},
		{"diff", "--at", at},
		{"replay", "-n", "shop", "--until", at, "-o", "json"},
		{"replay", "--verify", "--until", at},
	} {
		direct, served := w.swell(args...), rig.Swell(w.t, append(args, "--kubeconfig", config)...)
		// A plan counts time from now.
		direct, served = planTimes.ReplaceAllString(direct, ""), planTimes.ReplaceAllString(served, "")
		if direct != served {
			w.t.Errorf("%v differs through the console:\n%s", args, udiff.Unified("log", "console", direct, served))
		}
	}
	export := filepath.Join(w.t.TempDir(), "log.zip")
	w.wantText(rig.Swell(w.t, "export", "-o", export, "--until", at, "--kubeconfig", config), "Exported "+at+" events")
	w.wantText(rig.Swell(w.t, "status", "--log", export), "3 unhealthy, 1 stuck, 1 held")
}
