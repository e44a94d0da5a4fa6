import { BarChart, LineChart, PieChart } from "echarts/charts";
import { GridComponent, LegendComponent, TooltipComponent } from "echarts/components";
import * as echarts from "echarts/core";
import { SVGRenderer } from "echarts/renderers";
import { useEffect, useEffectEvent, useRef } from "react";
import { useResize } from "../hooks";
import { theme } from "../preferences";

echarts.use([BarChart, LineChart, PieChart, GridComponent, LegendComponent, TooltipComponent, SVGRenderer]);

interface ChartProps {
  /** The name for screen readers. */
  label: string;
  option: echarts.EChartsCoreOption;
  height?: number;
  onPick?: (event: echarts.ECElementEvent) => void;
}

export function Chart({ label, option, height = 220, onPick }: ChartProps) {
  const element = useRef<HTMLDivElement>(null);
  const chart = useRef<echarts.ECharts>(null);
  const themeName = theme.use();
  const pick = useEffectEvent((event: echarts.ECElementEvent) => onPick?.(event));

  useEffect(() => {
    const host = element.current as HTMLDivElement;
    const made = (chart.current = echarts.init(host, themeName === "dark" ? "dark" : undefined, { renderer: "svg" }));

    made.on("click", (event) => pick(event));
    return () => made.dispose();
  }, [themeName]);
  useResize(element, () => chart.current?.resize());

  useEffect(() => {
    // Rich text mode ensures that a tooltip is never parsed as HTML.
    const tooltip = { trigger: "axis", confine: true, ...(option.tooltip as object), renderMode: "richText" };
    const whole = { backgroundColor: "transparent", animation: false, ...option, tooltip };
    chart.current?.setOption(whole, { replaceMerge: "series" });
  }, [option, themeName]);

  return <div ref={element} role="img" aria-label={label} style={{ height }} />;
}
