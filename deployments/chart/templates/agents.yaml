{{- if and .Values.agents.url (not .Values.deliver) }}{{ fail "agents.url is for the couriers: set deliver" }}{{ end }}
{{- if and .Values.agents.url (not .Values.rbac.only) }}
apiVersion: v1
kind: Service
metadata:
  {{- include "swell.metadata" (list . "agents") | nindent 2 }}
  annotations: {{ toJson .Values.agents.service.annotations }}
spec:
  type: {{ .Values.agents.service.type }}
  # An agent may reach any courier.
  selector:
    {{- include "swell.selector" . | nindent 4 }}
    app.kubernetes.io/component: courier
  ports:
    - {name: agents, port: {{ .Values.agents.service.port }}, targetPort: 8443, appProtocol: kubernetes.io/wss}
{{- end }}
