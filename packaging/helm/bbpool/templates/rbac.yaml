apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "bbpool.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "bbpool.labels" . | nindent 4 }}
{{- if .Values.standby.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "bbpool.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "bbpool.labels" . | nindent 4 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "bbpool.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "bbpool.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "bbpool.name" . }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "bbpool.name" . }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
