{{- if .Values.hub.bare.enabled }}
{{- if not .Values.deliver }}{{ fail "hub.bare has no Karmada to deliver from it: set deliver" }}{{ end }}
{{- if or .Values.rbac.only .Values.hub.kubeconfigSecrets.bridge }}{{ fail "hub.bare is the hub, so rbac.only and hub.kubeconfigSecrets are not for it" }}{{ end }}
{{- if .Values.hub.bare.createSecret }}
{{- $name := include "swell.name" . }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "swell.metadata" (list . "hub") | nindent 2 }}
data:
  {{- $files := dict }}
  {{- with (lookup "v1" "Secret" .Release.Namespace (printf "%s-hub" $name)).data }}
  {{- range $key, $text := . }}{{ $_ := set $files $key (b64dec $text) }}{{ end }}
  {{- else }}
  {{- $days := 3650 }}
  {{- $host := include "swell.hubHost" . }}
  {{- $loopback := list "127.0.0.1" }}
  {{- $ca := genCA "swell-hub" $days }}
  {{- $server := genSignedCert "kube-apiserver" $loopback (concat (list $host "localhost") .Values.hub.bare.extraNames) $days $ca }}
  {{- /* etcd admits whatever its authority signed, so that is one of its own. Neither authority's key is kept. */}}
  {{- $etcdCA := genCA "swell-etcd" $days }}
  {{- $etcd := genSignedCert "etcd" $loopback (list (printf "*.%s-etcd.%s.svc" $name .Release.Namespace)) $days $etcdCA }}
  {{- $files = dict "tls.crt" $server.Cert "tls.key" $server.Key "sa.key" (genPrivateKey "ecdsa") "etcd-ca.crt" $etcdCA.Cert "etcd.crt" $etcd.Cert "etcd.key" $etcd.Key }}
  {{- $lines := list }}
  {{- range $file, $user := dict "admin" "admin" "controllers" "system:kube-controller-manager" "bridge" "swell-bridge" "binder" "swell-binder" "courier" "swell-courier" }}
    {{- $token := randAlphaNum 48 }}
    {{- $lines = append $lines (printf "%s,%s,%s%s\n" $token $user $user (ternary ",system:masters" "" (eq $user "admin"))) }}
    {{- $_ := set $files (printf "%s.conf" $file) (include "swell.kubeconfig" (list (printf "https://%s:6443" $host) $ca.Cert $token)) }}
    {{- if eq $user "admin" }}
      {{- $_ := set $files "kubeconfig" (include "swell.kubeconfig" (list "https://127.0.0.1:6443" $ca.Cert $token)) }}
    {{- end }}
  {{- end }}
  {{- $_ := set $files "tokens.csv" (join "" $lines) }}
  {{- end }}
  {{- /* An upgrade may turn the console on, so its token is also added to a Secret that is kept. */}}
  {{- if and (include "swell.hasConsole" .) (not (hasKey $files "console.conf")) }}
    {{- $token := randAlphaNum 48 }}
    {{- $hub := (first (get $files "bridge.conf" | fromYaml).clusters).cluster }}
    {{- $_ := set $files "console.conf" (include "swell.kubeconfig" (list $hub.server (get $hub "certificate-authority-data" | b64dec) $token)) }}
    {{- $_ := set $files "tokens.csv" (printf "%s\n%s,swell-console,swell-console\n" (get $files "tokens.csv" | trim) $token) }}
  {{- end }}
  {{- range $key, $text := $files }}
  {{ $key }}: {{ b64enc $text | quote }}
  {{- end }}
{{- end }}
{{- end }}
