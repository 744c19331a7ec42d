apiVersion: v1
kind: Service
metadata:
  name: {{ include "bbpool.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "bbpool.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "bbpool.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .Values.metricsPort }}, targetPort: metrics}
{{- $wanted := toString .Values.serviceMonitor.enabled }}
{{- if or (eq $wanted "true") (and (eq $wanted "auto") (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/ServiceMonitor")) }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "bbpool.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (dict) .Values.serviceMonitor.labels (include "bbpool.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "bbpool.selector" . | nindent 6 }}
  endpoints:
    - {port: metrics, path: /metrics, interval: {{ .Values.serviceMonitor.interval | quote }}}
{{- end }}
